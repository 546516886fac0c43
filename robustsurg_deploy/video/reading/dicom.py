"""Open a DICOM file. Only the tags that describe its pixels and their timing are read."""

import contextlib
import functools
import itertools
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
from robustsurg_deploy.video.frame import DEFAULT_RATE, Slot
from robustsurg_deploy.video.pyav import open_input
from robustsurg_deploy.video.reading.dicom_fragments import Fragment, FragmentReader, find_fragments
from robustsurg_deploy.video.reading.file_source import SELF_CONTAINED, FileSource
from robustsurg_deploy.video.reading.image_source import PictureSource
from robustsurg_deploy.video.reading.options import MAX_RATE, Reading
from robustsurg_deploy.video.span import Span

PALETTE_TAGS = [
    name.format(colour)
    for colour in ("Red", "Green", "Blue")
    for name in (
        "{}PaletteColorLookupTableDescriptor",
        "{}PaletteColorLookupTableData",
        "Segmented{}PaletteColorLookupTableData",
    )
]
TAGS = [
    *("Rows", "Columns", "NumberOfFrames", "SamplesPerPixel", "PlanarConfiguration"),
    *("BitsAllocated", "BitsStored", "PixelRepresentation", "PhotometricInterpretation"),
    *("FrameTime", "FrameTimeVector", "CineRate", "RecommendedDisplayFrameRate"),
    *PALETTE_TAGS,
]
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


def open_dicom(path: Path, span: Span, name: str, reading: Reading) -> FileSource | PictureSource:
    # pydicom is slow to import, and seldom needed.
    from pydicom.uid import MPEGTransferSyntaxes

    from robustsurg_deploy.video.reading.dicom_pictures import DicomPictures, read_header

    with _refusing(name, "not a readable DICOM picture or video"), path.open("rb") as file:
        header = read_header(file, path, name, TAGS)
        check_frame_size(header.Rows, header.Columns, name)
        rate = _stated_rate(header)
        if header.file_meta.TransferSyntaxUID in MPEGTransferSyntaxes:
            fragments = find_fragments(file)
            opener = functools.partial(_open_stream, path, name, fragments)
            video = FileSource(name, opener, span, reading, path, rate)
            video.is_cut_off = sum(fragments[-1]) > path.stat().st_size
            return video
        count = int(header.get("NumberOfFrames") or 1)
        if count > MAX_FRAMES:
            raise InputError(f"{name}: has {count} frames, past the limit of {MAX_FRAMES}")
        pictures = DicomPictures(path, name, header, file, count)
        steps = _stated_steps(header, count)

    def read(index: int) -> Image:
        with _refusing(name, f"frame {index} is damaged or missing"):
            return pictures.read(index)

    readers = [functools.partial(read, index) for index in range(count)]
    rate = rate or _mean_rate(steps)
    slots = _slots(steps, rate) if rate and steps else None
    return PictureSource(name, path, readers, span, reading, rate, slots)


def _stated_rate(header: Any) -> Fraction | None:
    if milliseconds := float(header.get("FrameTime") or 0):
        rate = Fraction(1000 / milliseconds).limit_denominator(1001)
    else:
        rate = Fraction(
            int(header.get("CineRate") or header.get("RecommendedDisplayFrameRate") or 0)
        )
    return rate if 0 < rate <= MAX_RATE else None


def _stated_steps(header: Any, count: int) -> list[float]:
    """Seconds from each frame to the next, or none if the file does not list them all."""
    steps = np.atleast_1d(np.array(header.get("FrameTimeVector") or [], float))[1:] / 1000
    return steps.tolist() if len(steps) == count - 1 and (steps > 0).all() else []


def _mean_rate(steps: list[float]) -> Fraction | None:
    if not steps:
        return None
    return Fraction(len(steps) / sum(steps)).limit_denominator(1001) or DEFAULT_RATE


def _slots(steps: list[float], rate: Fraction) -> list[Slot]:
    durations = [*steps, float(1 / rate)]
    times = itertools.accumulate(durations, initial=0.0)
    return list(map(Slot, itertools.count(), times, durations))


@contextlib.contextmanager
def _open_stream(path: Path, name: str, fragments: list[Fragment], **options: Any) -> Iterator[Any]:
    with path.open("rb") as file:
        stream = FragmentReader(file, fragments)
        try:
            container = open_input(stream, container_options=dict(SELF_CONTAINED), **options)
        except av.FFmpegError:
            raise InputError(f"{name}: the video inside it is damaged or cut off") from None
        with container:
            yield container
