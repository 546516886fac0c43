"""Frames from a DICOM file. Only the tags that describe its pixels and their timing are read."""

import bisect
import contextlib
import functools
import io
import itertools
import struct
import warnings
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import numpy as np

from robustsurg_deploy.support.arrays import Image
from robustsurg_deploy.support.errors import InputError
from robustsurg_deploy.support.frame_limits import check_frame_size
from robustsurg_deploy.support.pictures import to_bytes
from robustsurg_deploy.video.frame import DEFAULT_RATE, Slot
from robustsurg_deploy.video.pyav import open_input
from robustsurg_deploy.video.reading.file_source import SELF_CONTAINED, FileSource
from robustsurg_deploy.video.reading.image_source import PictureSource
from robustsurg_deploy.video.source import Source
from robustsurg_deploy.video.span import Span

TAGS = (
    *("Rows", "Columns", "NumberOfFrames", "BitsStored", "PhotometricInterpretation"),
    *("FrameTime", "FrameTimeVector", "CineRate", "RecommendedDisplayFrameRate"),
)
PIXEL_DATA = b"\xe0\x7f\x10\x00"
ELEMENT_HEADER_BYTES = 12
ITEM_HEADER_BYTES = 8
MAX_FRAMES = 1_000_000


def is_dicom(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(132)[128:] == b"DICM"


@contextlib.contextmanager
def _refusing(name: str, cause: str) -> Iterator[None]:
    """pydicom's own messages and warnings can quote a tag's value."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except InputError:
        raise
    except Exception:
        raise InputError(f"{name}: {cause}") from None


def open_dicom(path: Path, span: Span, name: str) -> Source:
    import pydicom  # slow to import, and seldom needed

    with _refusing(name, "not a readable DICOM picture or video"), path.open("rb") as file:
        header = pydicom.dcmread(file, stop_before_pixels=True, specific_tags=list(TAGS))
        check_frame_size(header.Rows, header.Columns, name)
        if header.file_meta.TransferSyntaxUID in pydicom.uid.MPEGTransferSyntaxes:
            pieces = _fragments(file)
            opener = functools.partial(_open_stream, path, pieces)
            source = FileSource(name, opener, span, path, _rate(header))
            source.is_cut_off = sum(pieces[-1]) > path.stat().st_size
            return source
        slots = _slots(header, name)
    readers = (functools.partial(_read_frame, path, slot.index, header) for slot in slots)
    pictures = PictureSource(name, path, zip(slots, readers, strict=True), span)
    pictures.rate = _rate(header) or DEFAULT_RATE
    return pictures


def _rate(header: Any) -> Fraction | None:
    if milliseconds := float(header.get("FrameTime") or 0):
        rate = Fraction(1000 / milliseconds).limit_denominator(1001)
    else:
        rate = Fraction(
            int(header.get("CineRate") or header.get("RecommendedDisplayFrameRate") or 0)
        )
    return rate if 0 < rate <= 500 else None


def _slots(header: Any, name: str) -> list[Slot]:
    count = int(header.get("NumberOfFrames") or 1)
    if count > MAX_FRAMES:
        raise InputError(f"{name}: has {count} frames, past the limit of {MAX_FRAMES}")
    period = float(1 / (_rate(header) or DEFAULT_RATE))
    steps = np.atleast_1d(np.array(header.get("FrameTimeVector") or [], float))[1:] / 1000
    is_usable = len(steps) == count - 1 and (steps > 0).all()
    durations = [*(steps.tolist() if is_usable else [period] * (count - 1)), period]
    return list(map(Slot, range(count), itertools.accumulate(durations, initial=0.0), durations))


def _read_frame(path: Path, index: int, header: Any) -> Image:
    from pydicom.pixels.utils import pixel_array

    syntax = header.file_meta.TransferSyntaxUID.name
    with _refusing(path.name, f"frame {index} is damaged, or {syntax} cannot be decoded"):
        if header.PhotometricInterpretation == "PALETTE COLOR":
            raise InputError(f"{path.name}: DICOM with a colour palette is not supported")
        values = pixel_array(path, index=index)
        pixels = values if values.dtype == np.uint8 else to_bytes(values, header.BitsStored)
    if header.PhotometricInterpretation == "MONOCHROME1":
        pixels = 255 - pixels
    return np.ascontiguousarray(pixels) if pixels.ndim == 3 else np.dstack([pixels] * 3)


def _fragments(file: Any) -> list[tuple[int, int]]:
    """The offset and length of each piece of the video. `file` stands at the pixel data."""
    from pydicom.encaps import parse_basic_offsets, parse_fragments

    if not file.read(ELEMENT_HEADER_BYTES).startswith(PIXEL_DATA):
        raise ValueError("no pixel data")
    parse_basic_offsets(file)
    pieces = []
    for offset in parse_fragments(file)[1]:
        file.seek(offset)
        length = struct.unpack("<4xI", file.read(ITEM_HEADER_BYTES))[0]
        pieces.append((offset + ITEM_HEADER_BYTES, length))
    return pieces


@contextlib.contextmanager
def _open_stream(path: Path, pieces: list[tuple[int, int]]) -> Iterator[Any]:
    with path.open("rb") as file:
        try:
            container = open_input(_Joined(file, pieces), container_options=dict(SELF_CONTAINED))
        except av.FFmpegError:
            raise InputError(f"{path.name}: the video inside it is damaged or cut off") from None
        with container:
            yield container


class _Joined(io.RawIOBase):
    """Pieces of a file, read in place as one. A recording can be larger than the memory."""

    def __init__(self, file: Any, pieces: list[tuple[int, int]]) -> None:
        self._file = file
        self._pieces = pieces
        self._position = 0
        self._starts = list(itertools.accumulate((length for _, length in pieces), initial=0))

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._starts[-1])[whence]
        return self._position

    def read(self, size: int = -1) -> bytes:
        number = bisect.bisect(self._starts, self._position) - 1
        if not 0 <= number < len(self._pieces):
            return b""
        offset, length = self._pieces[number]
        into = self._position - self._starts[number]
        self._file.seek(offset + into)
        content: bytes = self._file.read(length - into if size < 0 else min(size, length - into))
        self._position += len(content)
        return content
