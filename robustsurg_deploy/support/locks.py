"""Exclusive locks, which the system releases if their process is killed."""

import contextlib
import itertools
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock, Timeout

from robustsurg_deploy.support.errors import BusyError

PATIENCE_S = 0.2  # for a holder that is just leaving


@contextlib.contextmanager
def holding(lock_file: Path, guarded: Path, patience: float = PATIENCE_S) -> Iterator[None]:
    """Raises BusyError about `guarded` if another has the lock. No file of its own is left."""
    with _folder_while_needed(lock_file.parent):
        lock = FileLock(lock_file, timeout=patience, thread_local=False)
        try:
            lock.acquire()
        except Timeout:
            raise BusyError(guarded, "another run is writing it") from None
        held = lock_file.stat()
        try:
            yield
        finally:
            with contextlib.suppress(OSError):  # on Windows, releasing removes it
                if lock_file.stat().st_ino == held.st_ino:  # its folder may have been moved
                    lock_file.unlink()
            lock.release()


def lock_file_beside(path: Path) -> Path:
    return path.with_name(f".{path.name}.lock")


@contextlib.contextmanager
def _folder_while_needed(folder: Path) -> Iterator[None]:
    """Makes the folder, and at the end removes as much of what it made as is empty."""
    made = list(itertools.takewhile(lambda each: not each.exists(), [folder, *folder.parents]))
    folder.mkdir(parents=True, exist_ok=True)
    try:
        yield
    finally:
        with contextlib.suppress(OSError):
            for each in made:
                each.rmdir()
