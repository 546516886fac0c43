"""Find the compressed pieces of a DICOM file, and read them in place."""

import bisect
import io
import itertools
import struct
from collections.abc import Iterable
from typing import Any, NamedTuple

PIXEL_DATA = b"\xe0\x7f\x10\x00"
UNDEFINED_LENGTH = b"\xff" * 4
ITEM_HEADER_BYTES = 8
SIGNATURE_BYTES = 3  # every frame of a file begins with the same ones, whatever its codec


class Fragment(NamedTuple):
    offset: int
    length: int


def find_fragments(file: Any) -> list[Fragment]:
    """`file` stands at the pixel data."""
    from pydicom.encaps import parse_basic_offsets, parse_fragments

    if file.read(4) != PIXEL_DATA:
        raise ValueError("no pixel data")
    if file.read(4) != UNDEFINED_LENGTH:  # its type came first, as all but a few writers have it
        file.read(4)
    parse_basic_offsets(file)
    fragments = []
    for offset in parse_fragments(file)[1]:
        file.seek(offset)
        length = struct.unpack("<4xI", file.read(ITEM_HEADER_BYTES))[0]
        fragments.append(Fragment(offset + ITEM_HEADER_BYTES, length))
    return fragments


def fragments_by_frame(file: Any, count: int) -> list[list[Fragment]]:
    """Found once, since without an offset table pydicom searches the file for every frame."""
    fragments = find_fragments(file)
    if len(fragments) == count:
        return [[fragment] for fragment in fragments]
    signatures = [read_fragments(file, [(each.offset, SIGNATURE_BYTES)]) for each in fragments]
    frames: list[list[Fragment]] = []
    for fragment, signature in zip(fragments, signatures, strict=True):
        if signature == signatures[0]:
            frames.append([])
        frames[-1].append(fragment)
    return frames


def read_fragments(file: Any, fragments: Iterable[tuple[int, int]]) -> bytes:
    pieces = []
    for offset, length in fragments:
        file.seek(offset)
        pieces.append(file.read(length))
    return b"".join(pieces)


class FragmentReader(io.RawIOBase):
    """Pieces of a file, read in place as one. A recording can be larger than the memory."""

    def __init__(self, file: Any, pieces: list[Fragment]) -> None:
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
