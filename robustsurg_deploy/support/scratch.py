"""Temporary folders for patients' pictures. What a killed process leaves, the next one removes."""

import contextlib
import re
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from robustsurg_deploy.support.errors import BusyError
from robustsurg_deploy.support.locks import holding

LOCK_NAME = re.compile(r"\.?robustsurg-[0-9a-f]{16}\.lock")


def scratch_folder() -> contextlib.AbstractContextManager[Path]:
    """A private folder in the system's temporary one."""
    return _locked_folder(Path(tempfile.gettempdir()), "robustsurg-", 0o700)


def staging_folder(parent: Path) -> contextlib.AbstractContextManager[Path]:
    """A hidden folder with ordinary permissions, for what will be renamed into `parent`."""
    return _locked_folder(parent, ".robustsurg-", 0o777)


@contextlib.contextmanager
def _locked_folder(parent: Path, prefix: str, mode: int) -> Iterator[Path]:
    _remove_abandoned_folders(parent)
    folder = parent / f"{prefix}{secrets.token_hex(8)}"
    with holding(parent / f"{folder.name}.lock", folder):
        folder.mkdir(mode)
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)


def clear_temporary_folder() -> None:
    """Remove what killed processes left in the system's."""
    with contextlib.suppress(FileNotFoundError):  # a read-only container has none
        _remove_abandoned_folders(Path(tempfile.gettempdir()))


def _remove_abandoned_folders(parent: Path) -> None:
    """A folder is abandoned if nobody holds the lock beside it."""
    for lock_file in parent.glob("*robustsurg-*.lock"):
        if not LOCK_NAME.fullmatch(lock_file.name):
            continue
        folder = lock_file.with_suffix("")
        # It may be in use, or another user's.
        with contextlib.suppress(BusyError, OSError), holding(lock_file, folder, patience=0):
            shutil.rmtree(folder, ignore_errors=True)
