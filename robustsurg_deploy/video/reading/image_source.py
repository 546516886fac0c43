"""Frames from image files, or from the pages of one."""

import functools
from collections.abc import Callable, Generator, Sequence
from fractions import Fraction
from pathlib import Path

from robustsurg_deploy.support.arrays import Image
from robustsurg_deploy.support.errors import InputError
from robustsurg_deploy.support.pictures import colour_tags, count_pages, read_image
from robustsurg_deploy.video.frame import (
    DEFAULT_RATE,
    Frame,
    Picture,
    Slot,
    Timed,
    evenly_timed,
    frame_at,
)
from robustsurg_deploy.video.reading.options import Reading
from robustsurg_deploy.video.reading.stereo import LeftEye
from robustsurg_deploy.video.reading.tone_mapping import still_in_bt709
from robustsurg_deploy.video.source import Omissions
from robustsurg_deploy.video.span import Span

FOLDER_NAME = "folder of frames"  # its real name may be a patient's


class PictureSource:
    """Pictures that are each read only if they are taken."""

    is_live = False
    skipped = 0

    def __init__(
        self,
        name: str,
        path: Path,
        readers: Sequence[Callable[[], Image]],
        span: Span,
        reading: Reading,
        rate: Fraction | None = None,
        slots: Sequence[Slot] | None = None,
    ) -> None:
        """`rate` is one that the file states, and `slots` are for frames at uneven times."""
        self.path: Path | None = path
        self.paths = [path]
        self.name = name
        self.dropped = 0
        self.omissions = Omissions(name)
        self.rate = rate or reading.rate or DEFAULT_RATE
        self.is_rate_assumed = len(readers) > 1 and not (rate or reading.rate)
        if rate:
            reading.note_unused_rate(self.omissions)
        self._eye = LeftEye(reading.stereo, self.omissions)
        makers = [functools.partial(self._picture, read) for read in readers]
        timed = list(zip(slots, makers, strict=True) if slots else evenly_timed(makers, self.rate))
        last, _ = timed[-1]
        self.duration = last.time + last.duration
        self.ending = Slot(len(timed), self.duration, 0)
        self.pictures: list[Timed] = list(span.of(timed))
        self.frame_count: int | None = len(self.pictures)
        if not self.pictures:
            raise InputError(f"{name}: no frames from {span.start:g} s to the end asked")

    def frames(self) -> Generator[Frame, None, None]:
        for slot, read in self.pictures:
            yield frame_at(slot, *read())

    def pictures_from(self, start: float) -> Generator[Timed, None, None]:
        """As `FileSource` has it. Earlier ones come too, since they cost nothing."""
        yield from self.pictures

    def _picture(self, read: Callable[[], Image]) -> Picture:
        return self._eye.of_upright(Picture(read()))


class ImageSource(PictureSource):
    """The images in the order given, or the pages of the only one."""

    def __init__(self, path: Path, paths: Sequence[Path], span: Span, reading: Reading) -> None:
        if path.is_dir():
            name = FOLDER_NAME
            readers = [functools.partial(self._first_page, each) for each in paths]
        else:
            name = path.name
            pages = range(count_pages(path))
            readers = [functools.partial(read_page, path, page) for page in pages]
        super().__init__(name, path, readers, span, reading)

    def _first_page(self, path: Path) -> Image:
        if count_pages(path) > 1:
            self.omissions.note("some files have several pages, and only their first is read")
        return read_page(path, 0)


def read_page(path: Path, page: int) -> Image:
    pixels = read_image(path, path.name, page)
    tags = colour_tags(path)
    return still_in_bt709(pixels, *tags) if tags else pixels
