"""What an archive's rerun may skip, must redo, and may not touch without `--overwrite`."""

from typing import Any

from robustsurg_deploy.jobs.plan import Settings, provenance_of
from robustsurg_deploy.outputs.places import Place
from robustsurg_deploy.outputs.records import Provenance, State
from robustsurg_deploy.support.errors import InputError


def is_due(place: Place, wanted: Provenance) -> bool:
    """Whether it must be written. Raises if that would replace what was not asked for."""
    if not place.files():
        return True
    record = place.record()
    if record is None:
        raise InputError(f"{place.label}: exists without a record; remove it, or pass --overwrite")
    if record.state is not State.FINISHED or record.provenance is None:
        return True
    if not _is_made_alike(record.provenance, wanted):
        raise InputError(
            f"{place.label}: was finished with another model or settings; pass --overwrite"
        )
    return record.provenance.input != wanted.input or not place.matches(record)


def _is_made_alike(stored: Provenance, wanted: Provenance) -> bool:
    defaults = provenance_of([], wanted.model, True, Settings()).settings
    return stored.model == wanted.model and _agrees(stored.settings, wanted.settings, defaults)


def _agrees(stored: Any, wanted: Any, default: Any) -> bool:
    """A setting that an earlier release lacked counts as having been at its default."""
    if not all(isinstance(each, dict) for each in (stored, wanted, default)):
        return bool(stored == wanted)
    completed = default | stored
    return all(_agrees(completed.get(key), wanted[key], default.get(key)) for key in wanted)
