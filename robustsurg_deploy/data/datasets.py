"""Open a segmentation dataset, in whichever layout it comes."""

import atexit
import contextlib
import functools
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

from robustsurg_deploy.data.grouping import regrouped
from robustsurg_deploy.data.layouts import (
    coco,
    cvat,
    cvat_xml,
    folders,
    label_studio,
    labelme,
    numbered_masks,
    published,
    yolo,
)
from robustsurg_deploy.data.layouts.listing import Listing
from robustsurg_deploy.data.origins import origin_of, split_named_in
from robustsurg_deploy.data.samples import Dataset, Sample
from robustsurg_deploy.data.stated_splits import with_stated_splits
from robustsurg_deploy.support.errors import InputError
from robustsurg_deploy.support.files import find_files
from robustsurg_deploy.support.pictures import IMAGE_SUFFIXES
from robustsurg_deploy.support.scratch import scratch_folder
from robustsurg_deploy.support.zips import open_zip, unpacked_size

__all__ = [
    "Dataset",
    "Sample",
    "open_dataset",
    "training_images",
    "unlabelled_samples",
]

PUBLISHED = published.cholecseg8k, published.endoscapes, published.robust_mis, published.cataract1k
LAYOUTS = (
    folders.find,
    # The files of these three may lie beside the drafts that they correct.
    *(label_studio.find, labelme.find, cvat_xml.find),
    *(numbered_masks.roboflow, numbered_masks.labelme_voc),
    *(cvat.find, yolo.find, coco.find),
)


def open_dataset(root: Path, classes: str | Path | None = None, strict: bool = True) -> Dataset:
    """A folder or a ZIP file. Unless `strict` is off, a file without its partner is an error."""
    if not root.exists():
        raise InputError(f"{root}: no such folder")
    folder = root if root.is_dir() else _unpacked(root.resolve(), root.stat().st_mtime_ns)
    listing = Listing(folder, classes)
    dataset = _published(listing) or _in_any_layout(listing)
    if dataset and dataset.unpaired and (strict or not dataset.samples):
        raise InputError(f"{dataset.unpaired[0]} ({len(dataset.unpaired)} unpaired in all)")
    if not (dataset and dataset.samples):
        raise InputError(
            f"{root}: no labelled frames; expected images/ and masks/ with files of the same "
            "names, a COCO, CVAT, YOLO, Label Studio or LabelMe export with its images, "
            "or a public set as published"
        )
    return replace(dataset, root=root)


def _published(listing: Listing) -> Dataset | None:
    dataset = next(filter(None, (find(listing) for find in PUBLISHED)), None)
    return replace(dataset, are_videos_stated=True) if dataset else None


def _in_any_layout(listing: Listing) -> Dataset | None:
    dataset = next(filter(None, (find(listing) for find in LAYOUTS)), None)
    if not (dataset and dataset.samples):
        return dataset
    labels, samples = dataset.labels, with_stated_splits(dataset.samples, listing)
    if not labels.video_pattern:
        samples = regrouped(samples, labels.stills)
    are_stated = bool(labels.video_pattern or labels.stills)
    return replace(dataset, samples=samples, are_videos_stated=are_stated)


@functools.cache
def _unpacked(archive: Path, modified: int) -> Path:
    """A folder that lasts until the program ends."""
    until_exit = contextlib.ExitStack()
    atexit.register(until_exit.close)
    scratch = until_exit.enter_context(scratch_folder())
    folder = scratch / archive.stem
    with open_zip(archive) as content:
        if unpacked_size(content) > shutil.disk_usage(scratch).free / 2:
            raise InputError(f"{archive}: too large to unpack in {tempfile.gettempdir()}")
        content.extractall(folder, [n for n in content.namelist() if not n.startswith("__MACOSX")])
    inside = list(folder.glob("*"))
    is_wrapped = len(inside) == 1 and inside[0].is_dir()
    return inside[0] if is_wrapped else folder


def training_images(root: Path) -> list[Path]:
    """A folder's pictures, less masks and anything in a validation or test split."""
    kept = []
    for path in find_files(root, IMAGE_SUFFIXES, recursive=True):
        names = [name.lower() for name in path.relative_to(root).parent.parts]
        splits = set(map(split_named_in, names))
        if path.stem.endswith("_endo"):
            splits.add(published.cholecseg8k_origin(path)[1])
        is_mask = "masks" in map(folders.FOLDER_KINDS.get, names) or path.stem.endswith("_mask")
        if not (is_mask or splits & {"val", "test"}):
            kept.append(path)
    if not kept:
        raise InputError(f"{root}: no images outside a validation or test split")
    return kept


def unlabelled_samples(root: Path) -> list[Sample]:
    """`training_images`, each with its video."""
    keys = {path: path.relative_to(root).with_suffix("") for path in training_images(root)}
    return [Sample(path, None, *origin_of(key)) for path, key in keys.items()]
