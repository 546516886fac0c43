"""When instruments of some kinds are in view, by the second pass's final names."""

import contextlib
from collections.abc import Collection, Iterator
from pathlib import Path

from robustsurg_deploy.analysis.first_pass import Observer, StoredObservations, as_line
from robustsurg_deploy.analysis.second_pass import SecondPass
from robustsurg_deploy.runtime.segmenter import Segmenter
from robustsurg_deploy.support.scratch import scratch_folder
from robustsurg_deploy.video.frame import Frame
from robustsurg_deploy.video.span import Span


class Hits:
    """Give `add` a recording's frames in order."""

    def __init__(self, segmenter: Segmenter, folder: Path) -> None:
        self._description = segmenter.description
        self._session = segmenter.session()
        self._observe = Observer(segmenter.description.class_ids("instrument"))
        self._file = folder / "first_pass.jsonl"

    def add(self, frame: Frame) -> None:
        with self._file.open("a", encoding="utf-8") as lines:
            lines.write(as_line(self._observe(self._session.take(frame))))

    def spans(self, kinds: Collection[str], padding: float, within: Span) -> list[Span]:
        """One for each stay in view. Those that overlap once padded become one."""
        second_pass = SecondPass(StoredObservations(self._file), self._description)
        tracks = second_pass.write_tables(self._file.parent).tracks.all
        stays = sorted(stay for track in tracks if track.name in kinds for stay in track.stays)
        last = float("inf") if within.end is None else within.end
        spans: list[Span] = []
        for stay in stays:
            if stay.end.time <= within.start or stay.start.time >= last:
                continue
            start = max(within.start, stay.start.time - padding)
            end = min(last, stay.end.time + padding)
            if spans and start <= (earlier_end := spans[-1].end or 0):
                spans[-1] = Span(spans[-1].start, max(end, earlier_end))
            elif start < end:
                spans.append(Span(start, end))
        return spans


@contextlib.contextmanager
def finding_hits(segmenter: Segmenter) -> Iterator[Hits]:
    with scratch_folder() as folder:
        yield Hits(segmenter, folder)
