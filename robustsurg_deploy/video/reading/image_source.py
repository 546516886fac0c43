"""Frames from image files, or from the pages of one."""

import functools
from collections.abc import Callable, Generator, Iterable, Sequence
from pathlib import Path

from robustsurg_deploy.support.arrays import Image
from robustsurg_deploy.support.errors import InputError
from robustsurg_deploy.support.pictures import count_pages, read_image
from robustsurg_deploy.video.frame import DEFAULT_RATE, Frame, Slot, evenly_timed, frame_at
from robustsurg_deploy.video.source import Omissions
from robustsurg_deploy.video.span import Span

FOLDER_NAME = "folder of frames"  # its real name may be a patient's
Timed = tuple[Slot, Callable[[], Image]]


class PictureSource:
    """Pictures with known slots, each read only if it is taken."""

    is_live = False
    rate = DEFAULT_RATE

    def __init__(self, name: str, path: Path, pictures: Iterable[Timed], span: Span) -> None:
        self.path: Path | None = path
        self.name = name
        self.dropped = 0
        self.omissions = Omissions(name)
        self.pictures = list(span.of(pictures))
        self.frame_count: int | None = len(self.pictures)
        if not self.pictures:
            raise InputError(f"{name}: no frames from {span.start:g} s to the end asked")

    def frames(self) -> Generator[Frame, None, None]:
        for slot, read in self.pictures:
            yield frame_at(slot, read())


class ImageSource(PictureSource):
    """The images in the order given, or the pages of the only one, at 25 frames a second."""

    def __init__(self, path: Path, paths: Sequence[Path], span: Span) -> None:
        if path.is_dir():
            name = FOLDER_NAME
            readers = [functools.partial(self._first_page, each) for each in paths]
        else:
            name = path.name
            pages = range(count_pages(path))
            readers = [functools.partial(read_image, path, name, page) for page in pages]
        super().__init__(name, path, evenly_timed(readers, self.rate), span)

    def _first_page(self, path: Path) -> Image:
        if count_pages(path) > 1:
            self.omissions.note("some files have several pages, and only their first is read")
        return read_image(path, path.name)
