"""A recording's two readings: one to survey it, and one to write its cleaned copy.

Nothing is written until all is known, so no file ever holds a frame that is not cleaned.
"""

import contextlib
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from pathlib import Path
from typing import TypeVar

from robustsurg_deploy.runtime.pipeline import prefetched
from robustsurg_deploy.runtime.segmenter import Segmenter
from robustsurg_deploy.runtime.session import Frames
from robustsurg_deploy.scope.geometry import Box
from robustsurg_deploy.sharing.video.blacking import Blacker
from robustsurg_deploy.sharing.video.judging import judge_for, verdicts
from robustsurg_deploy.sharing.video.painting import Painter
from robustsurg_deploy.sharing.video.survey import Survey, Surveyor
from robustsurg_deploy.support.errors import InputError
from robustsurg_deploy.video.frame import Frame
from robustsurg_deploy.video.writing.encoding import Codec
from robustsurg_deploy.video.writing.writer import VideoWriter

Item = TypeVar("Item")
CHANGED = "the recording changed while it was read; run again once it is complete"


class NothingToKeepError(InputError):
    """No copy is written, though nothing went wrong."""


@dataclass(frozen=True)
class Treatment:
    keep_time: bool = False  # cut frames become black ones
    hidden: tuple[Box, ...] = ()
    overlay: bool = False


class Copier:
    def __init__(self, segmenter: Segmenter, treatment: Treatment) -> None:
        self.segmenter = segmenter
        self.judge = judge_for(segmenter)
        self.treatment = treatment

    def survey(
        self, frames: Frames, on_frame: Callable[[Frame], object] = lambda frame: None
    ) -> Survey:
        surveyor = Surveyor(self.judge.cores.limit)
        with self._ahead(frames) as read, self._ahead(verdicts(read, self.judge)) as judged:
            for verdict in judged:
                surveyor.add(verdict)
                on_frame(verdict.frame)
        return surveyor.finish()

    def write(
        self,
        frames: Frames,
        survey: Survey,
        positions: range,
        path: Path,
        rate: Fraction,
        on_frame: Callable[[int, Frame, Frame], object],
    ) -> None:
        """`frames` are those at `positions`. `on_frame` gets each as read and as cleaned."""
        blacker = Blacker(survey, self.treatment.hidden)
        painter = Painter(self.segmenter, blacker) if self.treatment.overlay else blacker
        writer = VideoWriter(path, rate, lambda size: Codec(threads=self.judge.cores.encoder))
        seconds_cut = 0.0
        try:
            with self._ahead(frames) as read:
                for position, frame in _as_surveyed(read, survey, positions):
                    cleaned = (painter if survey.kept[position] else blacker)(frame, position)
                    on_frame(position, frame, cleaned)
                    if survey.kept[position]:
                        writer.write(replace(cleaned, time=frame.time - seconds_cut))
                    elif self.treatment.keep_time:
                        writer.write(cleaned)
                    elif position + 1 < positions.stop:
                        seconds_cut += survey.starts[position + 1] - frame.time
        except BaseException:
            with contextlib.suppress(Exception):
                writer.close()
            path.unlink(missing_ok=True)
            raise
        writer.close(bare=True)

    def _ahead(
        self, items: Generator[Item, None, None]
    ) -> contextlib.closing[Generator[Item, None, None]]:
        return contextlib.closing(prefetched(items) if self.judge.cores.overlap else items)


def _as_surveyed(frames: Frames, survey: Survey, positions: range) -> Iterator[tuple[int, Frame]]:
    """Each position with its frame. A frame that was not judged is never given."""
    for position in positions:
        index = survey.indices[position]
        frame = next((each for each in frames if each.index >= index), None)
        if frame is None or frame.index != index:
            raise InputError(CHANGED)
        yield position, frame
