"""Masks whose values are numbers in a tool's list of classes: Roboflow's, and labelme2voc's."""

import csv
from pathlib import Path

import numpy as np

from robustsurg_deploy.data.labels import Label, LabelSet, label_set_of
from robustsurg_deploy.data.layouts.folders import Keyed
from robustsurg_deploy.data.layouts.listing import Listing, pair_up
from robustsurg_deploy.data.origins import origin_of
from robustsurg_deploy.data.samples import Dataset, Sample
from robustsurg_deploy.support.arrays import IGNORE, Mask, Size
from robustsurg_deploy.support.documents import read_lines
from robustsurg_deploy.support.errors import InputError, reading


def roboflow(listing: Listing) -> Dataset | None:
    """Each split's folder has _classes.csv, NAME.jpg and NAME_mask.png."""
    masks = [p for p in listing.pictures if p.name.endswith("_mask.png")]
    if not (masks and (lists := listing.named("_classes.csv"))):
        return None
    for path in lists:
        if read_lines(path) != read_lines(lists[0]):
            raise InputError(f"{lists[0]} and {path} number the classes differently")
    with reading(lists[0], "lines of a mask value and a class"):
        rows = csv.reader(read_lines(lists[0])[1:], skipinitialspace=True)
        names = {int(value): name for value, name in rows}
    images = [(listing.key(p), p) for p in listing.pictures if not p.name.endswith("_mask.png")]
    keyed = [(listing.key(p).with_name(p.stem.removesuffix("_mask")), p) for p in masks]
    return _dataset(listing, lists[0], names, images, keyed)


def labelme_voc(listing: Listing) -> Dataset | None:
    """class_names.txt, JPEGImages/ and SegmentationClass/, which once had only .npy files."""
    for path in listing.named("class_names.txt"):
        images = listing.under(path.with_name("JPEGImages"))
        masks = listing.under(path.with_name("SegmentationClass"))
        masks = masks or listing.under(path.with_name("SegmentationClassPNG"))
        if masks:
            return _dataset(listing, path, dict(enumerate(read_lines(path))), images, masks)
    return None


def _dataset(
    listing: Listing, source: Path, names: dict[int, str], images: Keyed, masks: Keyed
) -> Dataset:
    labels, ids = label_set_of(list(names.values()), source, listing.classes)
    with reading(source, "a list of classes"):
        numbers = LabelSet(
            name=source.name,
            classes={str(value): Label(values=(value,)) for value in names},
            ignore=() if IGNORE in names else (IGNORE,),
        )
    class_ids = np.full(256, IGNORE, np.uint8)
    class_ids[: len(ids)] = ids
    pairs, unpaired = pair_up(images, masks)
    samples = [
        Sample(image, mask, *origin_of(key, labels.video_pattern)) for key, image, mask in pairs
    ]

    def draw(sample: Sample, size: Size) -> Mask:
        assert sample.mask is not None
        return class_ids[numbers.read_mask(sample.mask)]

    return Dataset(listing.root, labels, samples, unpaired, draw)
