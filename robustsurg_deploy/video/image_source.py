"""Frames from image files."""

from collections.abc import Generator
from pathlib import Path

from robustsurg_deploy.errors import InputError
from robustsurg_deploy.files import read_image
from robustsurg_deploy.video.frame import DEFAULT_RATE, Frame, Span, SpanFilter


class ImageSource:
    """The images in the order given, as a video of 25 frames a second."""

    is_live, rate = False, DEFAULT_RATE

    def __init__(self, path: Path, paths: list[Path], span: Span) -> None:
        self.path: Path | None = path
        self.name, self.dropped, self._wanted = str(path), 0, SpanFilter(span)
        timed = [(index, float(index / self.rate), image) for index, image in enumerate(paths)]
        self._taken = [
            each
            for each in timed
            if not self._wanted.is_past(each[1]) and self._wanted.takes(each[1])
        ]
        self.frame_count: int | None = len(self._taken)
        if not self._taken:
            raise InputError(f"{path}: no frames from {span.start:g} s to the end asked")

    def frames(self) -> Generator[Frame, None, None]:
        duration = self._wanted.shown_for(float(1 / self.rate))
        for index, time, path in self._taken:
            yield Frame(index, time, duration, read_image(path))
