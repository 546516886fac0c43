"""Read back what `--masks` wrote."""

import logging
import re
from collections.abc import Iterator
from pathlib import Path

from robustsurg_deploy.outputs.masks.stored import (
    CLASSES_FILE,
    MASK_NAME,
    StoredMask,
    class_names,
    decode_mask,
)
from robustsurg_deploy.outputs.masks.video import read_mask_video
from robustsurg_deploy.outputs.places import MASKS, Place
from robustsurg_deploy.outputs.records import State
from robustsurg_deploy.support.errors import InputError
from robustsurg_deploy.support.files import natural_key

log = logging.getLogger(__name__)


def read_masks(path: str | Path) -> Iterator[StoredMask]:
    """What `--masks` wrote, as a folder or as a video, in the order of the frames."""
    path = Path(path)
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    record = Place(path, MASKS if path.is_dir() else None).record()
    if record and record.state in (State.PARTIAL, State.REPLACING):
        log.warning("%s: these masks are partial", path)
    return _from_folder(path) if path.is_dir() else read_mask_video(path)


def _from_folder(folder: Path) -> Iterator[StoredMask]:
    files = [file for file in folder.iterdir() if re.fullmatch(MASK_NAME, file.name)]
    if not files:
        raise InputError(f"{folder}: holds no masks")
    table = folder / CLASSES_FILE
    names = class_names(table.read_bytes(), table) if table.exists() else None
    return (
        decode_mask(file.read_bytes(), str(file), names) for file in sorted(files, key=natural_key)
    )
