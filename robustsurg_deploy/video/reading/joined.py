"""Several files as one recording, as a recorder splits an operation."""

import contextlib
import re
from collections.abc import Generator, Sequence
from pathlib import Path

from robustsurg_deploy.support.errors import InputError
from robustsurg_deploy.support.files import natural_key
from robustsurg_deploy.video.frame import Frame, Slot, Timed, frame_at
from robustsurg_deploy.video.reading.clock import LONGEST_GROUP
from robustsurg_deploy.video.reading.file_source import FileSource
from robustsurg_deploy.video.reading.image_source import PictureSource
from robustsurg_deploy.video.source import CutOffError, Omissions, Source
from robustsurg_deploy.video.span import Span, count_in_span

Part = FileSource | PictureSource


class JoinedSource:
    """Each part's first frame follows the last of the one before, in index and in time."""

    is_live = False

    def __init__(self, parts: Sequence[Part], span: Span) -> None:
        """The parts are whole. The span is on the joined clock."""
        first = parts[0]
        self.parts = parts
        self.name = f"{first.name} and {len(parts) - 1} more"
        self.path = first.path
        self.paths = [path for part in parts for path in part.paths]
        self.rate = first.rate
        self.is_rate_assumed = any(part.is_rate_assumed for part in parts)
        self.dropped = 0
        self.omissions = Omissions(self.name)
        self.starts: dict[Part, float] = {}  # on the joined clock, for each part that was reached
        self._span = span
        durations = [part.duration or 0 for part in parts]
        self.frame_count = count_in_span(
            span, self.rate, sum(durations) if all(durations) else None
        )

    def frames(self) -> Generator[Frame, None, None]:
        taken = 0
        with contextlib.closing(self._pictures()) as pictures:
            for slot, read in self._span.of(pictures):
                taken += 1
                yield frame_at(slot, *read())
        if not taken:
            raise InputError(f"{self.name}: no frames from {self._span.start:g} s to the end asked")

    def _pictures(self) -> Generator[Timed, None, None]:
        start = Slot(0, 0, 0)
        for part in self.parts:
            is_cut_off = False
            try:
                yield from self._pictures_of(part, start)
            except CutOffError:
                if part is self.parts[-1]:
                    raise
                is_cut_off = True
            finally:
                self.omissions.include(part.omissions)
            start = _after(self._first_slot(part, start), part.ending)
            if is_cut_off:
                start = self._past_the_missing_end(part, start)

    def _pictures_of(self, part: Part, start: Slot) -> Generator[Timed, None, None]:
        longest_lead = float(LONGEST_GROUP / part.rate)
        needed_from = self._span.start - start.time - longest_lead
        with contextlib.closing(part.pictures_from(needed_from)) as pictures:
            for slot, read in pictures:
                first = self._first_slot(part, start)
                self.starts[part] = first.time
                yield _after(first, slot), read

    def _first_slot(self, part: Part, start: Slot) -> Slot:
        """A file may begin between key frames, with frames that take time but cannot be shown."""
        lead = 0 if part is self.parts[0] else part.skipped
        return _after(start, Slot(lead, float(lead / part.rate), 0))

    def _past_the_missing_end(self, part: Part, start: Slot) -> Slot:
        """The later parts keep the times that they would have had."""
        seconds = max(0, (part.duration or 0) - part.ending.time)
        missing = round(seconds * part.rate)
        following = _after(start, Slot(missing, seconds, 0))
        if following.time > self._span.start:
            self.omissions.note(f"{part.name} is cut off at {start.time:.1f} s of the whole")
            self.omissions.lost += max(1, missing)
        return following


def _after(start: Slot, slot: Slot) -> Slot:
    return Slot(start.index + slot.index, start.time + slot.time, slot.duration)


def videos_of(source: Source) -> list[FileSource]:
    """The video files that a source decodes."""
    parts = source.parts if isinstance(source, JoinedSource) else [source]
    return [part for part in parts if isinstance(part, FileSource)]


def in_recorded_order(paths: Sequence[Path]) -> list[Path]:
    """As given, unless a shell has sorted numbered files as text, with part10 before part2."""
    names = [str(path) for path in paths]
    bare_names = [re.sub(r"[\W_]", "", name) for name in names]  # as most locales compare them
    is_one_series = len({re.sub(r"\d+", "0", name) for name in names}) == 1
    is_sorted_as_text = names == sorted(names) or bare_names == sorted(bare_names)
    return sorted(paths, key=natural_key) if is_one_series and is_sorted_as_text else list(paths)
