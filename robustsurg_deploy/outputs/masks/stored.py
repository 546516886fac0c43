"""Stored masks: what they hold, and their form as PNG files."""

import io
import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image
import PIL.PngImagePlugin

from robustsurg_deploy.description.classes import ClassInfo
from robustsurg_deploy.support.arrays import Mask
from robustsurg_deploy.support.errors import InputError
from robustsurg_deploy.support.pictures import open_picture

MASK_NAME = r"\d{6,}\.png"
CLASSES_FILE = "mask_classes.json"
CLASSES_VERSION = 1


@dataclass(frozen=True)
class StoredMask:
    index: int  # of the frame in its source
    time: float  # seconds since the source's first frame
    mask: Mask = field(repr=False)  # HxW uint8 class ids
    classes: tuple[str, ...] | None = field(default=None, repr=False)  # names by id, if stored


def class_table(classes: Sequence[ClassInfo]) -> dict[str, Any]:
    """What the ids mean."""
    rows = [{"id": index} | info.model_dump(mode="json") for index, info in enumerate(classes)]
    return {"format_version": CLASSES_VERSION, "classes": rows}


def encode_mask(stored: StoredMask, classes: Sequence[ClassInfo] = ()) -> bytes:
    """A PNG that holds its index and time. With `classes` it has their palette, else it is grey."""
    picture = PIL.Image.fromarray(stored.mask)
    notes = PIL.PngImagePlugin.PngInfo()
    if classes:
        picture.putpalette([level for info in classes for level in info.colour])
    notes.add_text("index", str(stored.index))
    notes.add_text("time", f"{stored.time:.6f}")
    encoded = io.BytesIO()
    picture.save(encoded, "PNG", pnginfo=notes, compress_level=2, bits=8)
    return encoded.getvalue()


def class_names(table: str | bytes, source: Path) -> tuple[str, ...]:
    try:
        return tuple(row["name"] for row in json.loads(table)["classes"])
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{source}: its table of classes is damaged") from None


def decode_mask(content: bytes, name: str, classes: tuple[str, ...] | None) -> StoredMask:
    picture = open_picture(io.BytesIO(content), name)
    try:
        index = int(picture.info["index"])
        time = float(picture.info["time"])
    except (KeyError, ValueError):
        raise InputError(f"{name}: has no index and time; --masks did not write it") from None
    return StoredMask(index, time, np.array(picture), classes)
