"""Put a finished output in the place of an earlier one. A kill at any point loses neither."""

import contextlib
import shutil
from pathlib import Path

from robustsurg_deploy.outputs.markers import is_marked, mark, unmark
from robustsurg_deploy.outputs.places import Place
from robustsurg_deploy.outputs.records import Record, State
from robustsurg_deploy.support.files import sha256_of

BEING_REPLACED = "it is being replaced, or that was stopped; the next run completes it"


def declare_finished(place: Place, record: Record) -> None:
    place.save(record.changed(state=State.FINISHED))
    unmark(place)


def swap_in(place: Place, record: Record) -> None:
    """`record` lists the files at `place.staging`."""
    if place.part is None:
        place.staging.path.replace(place.path)
        declare_finished(place, record)
        _clear_staging(place)
        return
    for file in place.files().values():
        file.replace(file)  # Windows refuses this for an open file, and nothing is mixed yet
    place.save(record.changed(state=State.REPLACING))
    _move_files_in(place, record)


def recover(place: Place) -> None:
    """Complete whatever step here a kill cut short."""
    record = place.record()
    if record and record.state is State.REPLACING:
        _move_files_in(place, record)
    elif record and record.state is State.FINISHED and is_marked(place) and place.matches(record):
        unmark(place)
    if place.staging.record_file.exists() and not place.staging.files():
        _clear_staging(place)


def _move_files_in(place: Place, record: Record) -> None:
    listed = record.files or {}
    mark(place, BEING_REPLACED)
    for name, file in place.staging.files().items():
        file.replace(place.path / name)
    for name, file in place.files().items():
        if name not in listed:
            file.unlink()
    if place.matches(record):
        declare_finished(place, record)
    else:
        mark(place, "files were lost while it was being replaced")
        place.save(record.changed(state=State.PARTIAL, files=None))
    _clear_staging(place)


def _clear_staging(place: Place) -> None:
    unmark(place.staging)
    place.staging.record_file.unlink(missing_ok=True)
    remove_empty_staging(place)


def remove_empty_staging(place: Place) -> None:
    if place.part:
        with contextlib.suppress(OSError):
            place.staging.path.rmdir()


def keep_changed_files(place: Place, replacement: Record) -> list[Path]:
    """Copy the files that someone may have edited, unless their replacements are the same."""
    earlier = place.record()
    as_written = earlier.files if earlier and earlier.files else {}
    coming = replacement.files or {}
    copies = []
    for name, file in place.files().items():
        known = [listing[name] for listing in (as_written, coming) if name in listing]
        if file.stat().st_size and not any(written.matches(file) for written in known):
            copy = file.with_name(f"{file.name}.changed-{sha256_of(file)[:8]}")
            shutil.copy2(file, copy)
            copies.append(copy)
    return copies
