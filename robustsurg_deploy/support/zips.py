"""Opening the ZIP files that users give us, within stated limits."""

import lzma
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from robustsurg_deploy.support.documents import MAX_JSON_BYTES, check_size
from robustsurg_deploy.support.errors import InputError, TooLargeError, without_folders

MAX_ENTRIES = 200_000
MAX_FOLDER_DEPTH = 30
MAX_GROWTH = 100  # times its own size, once it is past what a single JSON file may be
DAMAGE = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, UnicodeError)


@contextmanager
def open_zip(path: Path) -> Iterator[zipfile.ZipFile]:
    """Its index is checked before anything is unpacked."""
    try:
        with zipfile.ZipFile(path) as archive:
            for entry in archive.infolist():  # Windows PowerShell parts folders so
                entry.filename = entry.filename.replace("\\", "/")
            archive.NameToInfo = {entry.filename: entry for entry in archive.infolist()}
            _check_index(archive, path)
            yield archive
    except (*DAMAGE, OSError, RuntimeError) as error:  # the last for a password, or a rare method
        cause = without_folders(error)[:160]
        raise InputError(f"{path}: cannot be unpacked as a ZIP file ({cause})") from None


def unpacked_size(archive: zipfile.ZipFile) -> int:
    return sum(entry.file_size for entry in archive.infolist())


def _check_index(archive: zipfile.ZipFile, path: Path) -> None:
    if len(archive.infolist()) > MAX_ENTRIES:
        raise TooLargeError(f"{path}: is past the limit of {MAX_ENTRIES:,} files in a ZIP file")
    for entry in archive.infolist():
        if entry.filename.count("/") > MAX_FOLDER_DEPTH:
            raise TooLargeError(f"{path}: is nested past the limit of {MAX_FOLDER_DEPTH} folders")
        if entry.filename.lower().endswith(".json"):
            check_size(entry.file_size, MAX_JSON_BYTES, f"{path}: {entry.filename}")
    if unpacked_size(archive) > max(MAX_JSON_BYTES, MAX_GROWTH * path.stat().st_size):
        raise TooLargeError(
            f"{path}: unpacks past the limit of {MAX_GROWTH} times its size; "
            "if you trust it, unpack it yourself"
        )
