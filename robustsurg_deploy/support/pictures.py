"""Reading image files, and putting a picture in a page."""

import base64
import contextlib
import io
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import cv2
import numpy as np
import PIL.Image
import PIL.ImageOps

from robustsurg_deploy.support.arrays import Array, Image
from robustsurg_deploy.support.errors import InputError, TooLargeError, without_folders
from robustsurg_deploy.support.frame_limits import FRAME_LIMIT, check_frame_size

IMAGE_SUFFIXES = frozenset({".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp"})
IMAGE_FORMATS = ("PNG", "JPEG", "BMP", "TIFF", "WEBP")
TIFF_BITS = 258
TIFF_MAX_VALUE = 281
PNG_HEADER_BYTES = 1 << 16
SIZE_IN_A_PAGE = (640, 480)


@contextlib.contextmanager
def _opened(file: Path | BinaryIO, name: str | None) -> Iterator[PIL.Image.Image]:
    try:
        with PIL.Image.open(file, formats=IMAGE_FORMATS) as picture:
            yield picture
    except InputError:
        raise
    except PIL.UnidentifiedImageError:
        raise InputError(
            f"{name or file}: not an image of a kind that is read: PNG, JPEG, BMP, TIFF or WebP"
        ) from None
    except PIL.Image.DecompressionBombError:
        raise TooLargeError(f"{name or file}: is past {FRAME_LIMIT}") from None
    except (OSError, SyntaxError, ValueError) as error:
        raise InputError(f"{name or file}: unreadable image ({without_folders(error)})") from None


def count_pages(path: Path) -> int:
    with _opened(path, path.name) as picture:
        # A JPEG's further pictures are previews.
        return 1 if picture.format == "MPO" else getattr(picture, "n_frames", 1)


def colour_tags(path: Path) -> tuple[int, int] | None:
    """The primaries and the transfer that a PNG states, in the numbers that video uses."""
    with path.open("rb") as file:
        header = file.read(PNG_HEADER_BYTES).partition(b"IDAT")[0]
    tags = header.partition(b"\0\0\0\4cICP")[2]
    return (tags[0], tags[1]) if header.startswith(b"\x89PNG") and len(tags) >= 4 else None


def count_pixels(file: BinaryIO, name: str) -> int:
    """From the header alone."""
    with _opened(file, name) as picture:
        return picture.height * picture.width


def states_its_values(path: Path) -> bool:
    """Whether the file gives a depth or colours of its own, which Pillow does not apply."""
    with _opened(path, None) as picture:
        return bool(_stated_depth(picture) or colour_tags(path))


def open_picture(file: Path | BinaryIO, name: str | None = None, page: int = 0) -> PIL.Image.Image:
    """The decoded picture, turned upright, in the mode it was saved in."""
    with _opened(file, name) as picture:
        picture.seek(page)
        check_frame_size(picture.height, picture.width, name or file)
        return PIL.ImageOps.exif_transpose(picture)


def read_image(file: Path | BinaryIO, name: str | None = None, page: int = 0) -> Image:
    with _opened(file, name) as picture:
        picture.seek(page)
        check_frame_size(picture.height, picture.width, name or file)
        depth = _stated_depth(picture)
        if depth and not picture.mode.startswith("I"):  # Pillow keeps a colour's upper byte
            return to_bytes(_deep_colour(picture, page), depth)
        return as_shown(picture, depth or 16)


def as_shown(picture: PIL.Image.Image, grey_depth: int = 16) -> Image:
    """Upright RGB, from any mode. The picture itself is turned too."""
    PIL.ImageOps.exif_transpose(picture, in_place=True)
    if picture.mode.startswith("I"):  # Pillow would clip 16-bit grey instead of scaling it
        return np.dstack([to_bytes(np.asarray(picture), grey_depth)] * 3)
    if picture.has_transparency_data:  # what cannot be seen is border, not tissue
        picture = PIL.Image.alpha_composite(
            PIL.Image.new("RGBA", picture.size, "black"), picture.convert("RGBA")
        )
    return np.array(picture if picture.mode == "RGB" else picture.convert("RGB"))


def to_bytes(values: Array, depth: int) -> Array:
    """Scale values of `depth` bits, unless they already fill their 16."""
    top = (1 << (depth if values.max() < 1 << depth else 16)) - 1
    return (values.clip(0, top) * np.float32(255 / top)).round().astype(np.uint8)


def _stated_depth(picture: PIL.Image.Image) -> int | None:
    """The bits in use, where a file states that they are more than 8 and fewer than 16."""
    depth = 0
    if picture.format == "TIFF":
        tags = picture.tag_v2  # type: ignore[attr-defined]
        stated = int(np.max(tags.get(TIFF_MAX_VALUE, 0))).bit_length()
        depth = stated or int(np.max(tags.get(TIFF_BITS, 0)))
    elif picture.format == "PNG":
        header = _bytes_of(picture, PNG_HEADER_BYTES).partition(b"IDAT")[0]
        depth = int.from_bytes(header.partition(b"sBIT")[2][:1])
    return depth if 8 < depth < 16 else None


def _bytes_of(picture: PIL.Image.Image, count: int = -1) -> bytes:
    file: io.BufferedIOBase = picture.fp  # type: ignore[attr-defined]
    file.seek(0)
    return file.read(count)


def _deep_colour(picture: PIL.Image.Image, page: int) -> Array:
    content = np.frombuffer(_bytes_of(picture), np.uint8)
    flags = cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH
    is_read, pages = cv2.imdecodemulti(content, flags, range=(page, page + 1))
    if not is_read:
        raise ValueError("its 16-bit colour cannot be decoded")
    return pages[0][..., ::-1]


def as_data_address(pixels: Image, pixel_aspect: float = 1) -> str:
    """A small JPEG that an HTML page holds in itself."""
    encoded = io.BytesIO()
    picture = fitted(PIL.Image.fromarray(pixels), pixel_aspect, SIZE_IN_A_PAGE)
    picture.save(encoded, "JPEG", quality=80)
    return f"data:image/jpeg;base64,{base64.b64encode(encoded.getvalue()).decode()}"


def fitted(picture: PIL.Image.Image, pixel_aspect: float, room: tuple[int, int]) -> PIL.Image.Image:
    """A copy with square pixels, no larger than `room`, which is a width and a height."""
    picture = picture.resize((max(1, round(picture.width * pixel_aspect)), picture.height))
    picture.thumbnail(room, PIL.Image.Resampling.BILINEAR)
    return picture
