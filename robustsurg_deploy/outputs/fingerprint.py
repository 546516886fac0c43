"""Tell whether an input has changed, without reading all of it."""

import contextlib
import hashlib
from collections.abc import Sequence
from pathlib import Path

from robustsurg_deploy.support.files import find_files
from robustsurg_deploy.support.pictures import IMAGE_SUFFIXES

SAMPLE_BYTES = 4096


def files_of(recording: Path) -> list[Path]:
    return find_files(recording, IMAGE_SUFFIXES) if recording.is_dir() else [recording]


def fingerprint(inputs: Sequence[Path]) -> str:
    """Of files and folders of frames that are one recording, in this order. No name is in it."""
    digest = hashlib.sha256()
    for path in inputs:
        for file in files_of(path):
            digest.update(b"file")
            with contextlib.suppress(OSError):  # reading the frames reports it
                digest.update(_sample(file))
    return digest.hexdigest()


def _sample(file: Path) -> bytes:
    """Its size and time, and some of its start, its middle and its end."""
    if not file.is_file():
        return b""
    stat = file.stat()
    sample = f"{stat.st_size} {stat.st_mtime_ns} ".encode()
    with file.open("rb") as content:
        for offset in 0, stat.st_size // 2, max(0, stat.st_size - SAMPLE_BYTES):
            content.seek(offset)
            sample += content.read(SAMPLE_BYTES)
    return sample
