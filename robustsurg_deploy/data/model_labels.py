"""An archive of model-labelled masks. It holds no picture, so it can be shared without them.

It is a ZIP of `labels.json` and one lossless WebP a frame, named SET/IMAGE.webp after the image's
path within its set. Red indexes the `sets` of that file, and green is a byte of `data.parts`.
"""

import io
import zipfile
from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np
import PIL.Image
from pydantic import ValidationError

from robustsurg_deploy.support.arrays import Mask, Size
from robustsurg_deploy.support.errors import InputError, one_line
from robustsurg_deploy.support.files import replacing
from robustsurg_deploy.support.pictures import read_image
from robustsurg_deploy.support.settings import Strict
from robustsurg_deploy.support.zips import open_zip

INDEX = "labels.json"


class LabelIndex(Strict):
    format_version: int = 1
    terms: str
    sets: tuple[tuple[str, ...], ...]  # the classes that each mask value allows; 255 allows all
    kinds: tuple[str, ...]
    credits: dict[str, str]  # of the pictures, by set


def entry_name(set_name: str, root: Path, image: Path) -> str:
    return f"{set_name}/{image.relative_to(root).with_suffix('.webp').as_posix()}"


class ModelLabels:
    def __init__(self, path: Path) -> None:
        try:
            with open_zip(path) as archive:
                self._entries = {name: archive.read(name) for name in archive.namelist()}
            self.index = LabelIndex.model_validate_json(self._entries[INDEX])
        except (KeyError, ValidationError) as error:
            raise InputError(
                f"{path}: not an archive of labels ({one_line(error)[:160]})"
            ) from None

    def __contains__(self, name: str) -> bool:
        return name in self._entries

    def read(self, name: str, size: Size) -> tuple[Mask, Mask]:
        """A frame's mask and parts, at the frame's size."""
        planes = read_image(io.BytesIO(self._entries[name]), name)
        resized = cv2.resize(planes, size[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        return resized[..., 0], resized[..., 1]


def write_model_labels(
    path: Path, index: LabelIndex, frames: Iterable[tuple[str, Mask, Mask]]
) -> None:
    """`frames` gives each entry's name, mask and parts."""
    with replacing(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        archive.writestr(zipfile.ZipInfo(INDEX), index.model_dump_json(indent=1))
        for name, mask, parts in frames:
            picture = PIL.Image.fromarray(np.dstack([mask, parts, np.zeros_like(mask)]))
            picture.save(encoded := io.BytesIO(), "WEBP", lossless=True)
            archive.writestr(zipfile.ZipInfo(name), encoded.getvalue())
