"""One run's hold on an output, from its lock to its finished record."""

import contextlib
from pathlib import Path
from typing import Self

from robustsurg_deploy.outputs import swapping
from robustsurg_deploy.outputs.markers import mark
from robustsurg_deploy.outputs.migration import adopt_marked
from robustsurg_deploy.outputs.places import FolderPart, Place
from robustsurg_deploy.outputs.records import Provenance, Record, State, Tally
from robustsurg_deploy.support.errors import OutputError, RobustSurgError
from robustsurg_deploy.support.files import remove_scratch_files
from robustsurg_deploy.support.locks import holding

UNFINISHED = "still being written, or stopped without notice"


class Destination:
    """Enter it to lock the output. Then `reserve`, `begin`, and `complete` or `abandon` it.

    Work goes straight to the path asked for, unless something worth keeping is there. It then
    goes to NAME.partial.mp4 or to FOLDER/partial, and is moved in only once it is finished.
    """

    def __init__(self, path: Path, part: FolderPart | None = None, overwrite: bool = False) -> None:
        """Without `overwrite`, files that were changed since their run are kept as copies."""
        self.path = path
        self.place = Place(path, part)
        self.kept: list[Path] = []
        self._overwrite = overwrite
        self._working = self.place
        self._record = Record(state=State.PARTIAL)
        self._locks = contextlib.ExitStack()

    @property
    def working(self) -> Path:
        """Where to write."""
        return self._working.path

    def __enter__(self) -> Self:
        with contextlib.ExitStack() as locks:
            _lock(self.place, locks)
            swapping.recover(self.place)
            self._locks = locks.pop_all()
        return self

    def __exit__(self, *error: object) -> None:
        self._locks.close()

    def refuse_existing(self) -> None:
        if self.place.files() and not self._overwrite:
            raise OutputError(self.path, "already exists; pass --overwrite to replace it")

    def reserve(self) -> None:
        """Settle `working`."""
        if _is_disposable(self.place):
            return
        staging = self.place.staging
        self._locks.callback(swapping.remove_empty_staging, self.place)
        _lock(staging, self._locks)
        record = staging.record()
        if staging.files() and (record is None or record.state is State.FINISHED):
            raise OutputError(staging.path, f"is in the way of the new {staging.label}; move it")
        self._working = staging

    def begin(self, provenance: Provenance | None) -> None:
        remove_scratch_files(self._working.folder, self._working.owns)
        self._record = self._record.changed(provenance=provenance)
        self._working.save(self._record)
        mark(self._working, UNFINISHED)
        for file in self._working.files().values():
            file.unlink()

    @property
    def is_in_place(self) -> bool:
        """False once its folder has been moved or deleted."""
        record = self._working.record()
        return record is not None and record.run == self._record.run

    def require_in_place(self) -> None:
        if not self.is_in_place:
            label = self.place.label
            raise RobustSurgError(f"{label}: its folder was moved or deleted during the run")

    def loss_of_files(self) -> RobustSurgError:
        return RobustSurgError(f"{self.place.label}: files were moved or deleted during the run")

    def complete(self, tally: Tally) -> None:
        self.require_in_place()
        files = self._working.measure()
        is_all_there = len(files) == self._working.file_count(tally.frames)
        if not is_all_there:
            raise self.loss_of_files()
        record = self._record.changed(tally=tally, files=files)
        if self._working == self.place:
            swapping.declare_finished(self.place, record)
            return
        if not self._overwrite:
            self.kept = swapping.keep_changed_files(self.place, record)
        swapping.swap_in(self.place, record)

    def explain(self, error: Exception) -> Exception:
        """Windows will not replace a file that a player or a spreadsheet has open."""
        if not isinstance(error, PermissionError):
            return error
        cause = f"cannot be replaced ({error.strerror or error})"
        return RobustSurgError(f"{self.place.label}: {cause}; is it open in another program?")

    def abandon(self, cause: str) -> None:
        """Leave what was written, marked as partial."""
        is_stray = self._working.record() is None and self._working.files()
        if self.is_in_place or is_stray:
            with contextlib.suppress(OSError):  # on a full disk the first marker and record stay
                mark(self._working, cause)
                self._working.save(self._record.changed(files=self._working.measure()))


def _lock(place: Place, locks: contextlib.ExitStack) -> None:
    path = place.path
    if path.exists() and not (path.is_dir() if place.part else path.is_file()):
        raise OutputError(path, f"exists and is not a {'folder' if place.part else 'regular file'}")
    locks.enter_context(holding(place.lock_file, path))
    adopt_marked(place)


def _is_disposable(place: Place) -> bool:
    """Whether it holds nothing, or only what an unfinished run left."""
    if not place.files():
        return True
    record = place.record()
    if record is None or record.state is not State.PARTIAL:
        return False
    return record.files is None or place.matches(record)
