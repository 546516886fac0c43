"""One frame from what a program holds: an array, a picture's path or a PIL image.

The readers of files are imported late, so that a program with its own arrays loads no FFmpeg.
"""

from os import PathLike
from pathlib import Path

import PIL.Image
import PIL.ImageOps

from robustsurg_deploy.support.arrays import Image
from robustsurg_deploy.support.errors import InputError, one_line
from robustsurg_deploy.support.frame_limits import as_rgb, check_frame_size
from robustsurg_deploy.support.pictures import as_shown, open_picture, states_its_values
from robustsurg_deploy.video.frame import Frame, RgbFrame
from robustsurg_deploy.video.span import Span

Still = Image | str | PathLike[str] | PIL.Image.Image


def still_frame(given: Still) -> Frame:
    if isinstance(given, str | PathLike):
        return _only_frame(Path(given))
    pixels = _pixels_of(given) if isinstance(given, PIL.Image.Image) else given
    return RgbFrame(index=0, time=0.0, duration=0.0, pixels=as_rgb(pixels))


def _only_frame(path: Path) -> Frame:
    """Read as the commands read it."""
    from robustsurg_deploy.video.reading.sources import open_file

    if not path.exists():
        raise InputError(f"{path}: no such file")
    source = open_file(path, Span()) if path.is_file() else None
    if source is None or source.frame_count != 1:
        raise InputError(f"{path}: is not a single picture; give it to segmenter.stream()")
    (frame,) = source.frames()
    return frame.with_picture(frame.pixels)


def _pixels_of(picture: PIL.Image.Image) -> Image:
    check_frame_size(picture.height, picture.width, "the PIL image")
    try:
        picture.load()
    except (OSError, ValueError, AssertionError) as error:  # Pillow asserts that its file is open
        cause = "its file is closed" if isinstance(error, AssertionError) else one_line(error)
        raise InputError(f"the PIL image cannot be read: {cause}") from None
    if path := _file_that_says_more(picture):
        from robustsurg_deploy.video.reading.image_source import read_page

        return read_page(path, picture.tell())
    return as_shown(picture.copy())


def _file_that_says_more(picture: PIL.Image.Image) -> Path | None:
    """Pillow drops a file's stated depth and colours. They hold unless the picture was edited."""
    name = getattr(picture, "filename", None)
    if picture.format not in ("PNG", "TIFF") or not isinstance(name, str):
        return None
    path = Path(name)
    try:
        if not states_its_values(path):
            return None
        saved = open_picture(path, page=picture.tell())
    except (InputError, EOFError):  # the file has gone, or is another by now
        return None
    return path if saved.tobytes() == PIL.ImageOps.exif_transpose(picture).tobytes() else None
