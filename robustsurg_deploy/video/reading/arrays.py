"""Frames that the caller already has."""

import contextlib
from collections.abc import Generator, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from robustsurg_deploy.support.arrays import Image
from robustsurg_deploy.support.frame_limits import as_rgb
from robustsurg_deploy.video.frame import DEFAULT_RATE, Frame, Picture, evenly_timed, frame_at
from robustsurg_deploy.video.reading.options import Reading
from robustsurg_deploy.video.reading.stereo import LeftEye
from robustsurg_deploy.video.source import Omissions, Source
from robustsurg_deploy.video.span import Span


class ArraySource:
    """RGB arrays at an even rate. Each is copied, since a camera may reuse its buffer."""

    name = "arrays"
    is_live = False
    path: Path | None = None
    frame_count: int | None = None

    def __init__(self, arrays: Iterable[Image], span: Span, reading: Reading) -> None:
        self.paths: list[Path] = []
        self.rate = reading.rate or DEFAULT_RATE
        self.is_rate_assumed = not reading.rate
        self._arrays = arrays
        self._span = span
        self.dropped = 0
        self.omissions = Omissions(self.name)
        self._eye = LeftEye(reading.stereo, self.omissions)

    def frames(self) -> Generator[Frame, None, None]:
        copies = (as_rgb(array).copy() for array in self._arrays)
        for slot, pixels in self._span.of(evenly_timed(copies, self.rate)):
            yield frame_at(slot, *self._eye.of_upright(Picture(pixels)))


class SpannedSource:
    """A part of a source that is already open."""

    def __init__(self, source: Source, span: Span) -> None:
        self._source = source
        self._span = span

    def __getattr__(self, name: str) -> Any:
        return getattr(self._source, name)

    def frames(self) -> Generator[Frame, None, None]:
        with contextlib.closing(self._source.frames()) as frames:
            timed = ((each.slot, each) for each in frames)
            for slot, frame in self._span.of(timed):
                yield replace(frame, duration=slot.duration)
