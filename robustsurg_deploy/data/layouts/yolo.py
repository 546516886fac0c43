"""YOLO: a text file for each picture, in labels/ or beside it, with a line for each object."""

from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from robustsurg_deploy.data.canvas import Canvas
from robustsurg_deploy.data.labels import label_set_of
from robustsurg_deploy.data.layouts.finding import earlier_names, loosely
from robustsurg_deploy.data.layouts.folders import Keyed
from robustsurg_deploy.data.layouts.listing import (
    NO_LABELS,
    NOT_ANNOTATED,
    NOTHING_CONVERTED,
    Listing,
    by_key,
)
from robustsurg_deploy.data.layouts.yolo_names import NAME_LISTS, Names, class_names
from robustsurg_deploy.data.origins import origin_of
from robustsurg_deploy.data.samples import Dataset, Sample
from robustsurg_deploy.description.vocabulary import KINDS
from robustsurg_deploy.support.arrays import Array, Mask, Size
from robustsurg_deploy.support.documents import read_lines, read_text
from robustsurg_deploy.support.errors import InputError, reading
from robustsurg_deploy.support.pictures import IMAGE_SUFFIXES

BOX_NUMBERS = 4  # centre and size; a polygon has at least six
UNNAMED_CLASSES = range(256)
FRAME_LISTS = ("train", "val", "valid", "test", "readme")  # text files that hold no labels


@dataclass(frozen=True)
class BoxDataset(Dataset):
    """It has a box around each instrument's head, and no masks."""

    names: Names = field(default_factory=dict)

    def boxes(self, sample: Sample) -> list[tuple[str, Array]]:
        """Each one's name, and its centre (x, y), width and height as shares of the frame."""
        return [(self.names[index], numbers) for index, numbers in _rows(sample.mask, self.names)]


def find(listing: Listing) -> Dataset | None:
    pairs, unpaired = _pairs(listing)
    if not (any(pairs.values()) or (unpaired and class_names(listing)[1])):
        return None
    source, stated = class_names(listing)
    names = stated or dict(enumerate(KINDS))
    labels, ids = label_set_of(list(names.values()), source, listing.classes)
    class_ids = dict(zip(names, ids, strict=True))
    samples = [
        Sample(image, pairs[image], *origin_of(listing.key(image), labels.video_pattern))
        for image in _labelled(pairs, listing)
    ]
    rows = (row for sample in samples for row in _rows(sample.mask, stated or UNNAMED_CLASSES))
    if (first := next(rows, None)) and _is_box(first[1]) and all(_is_box(row[1]) for row in rows):

        def refuse(sample: Sample, size: Size) -> Mask:
            raise InputError(f"{listing.root}: has boxes and no outlines, so it can only be scored")

        return BoxDataset(listing.root, labels, samples, unpaired, refuse, names)
    if not stated:
        raise InputError(f"{listing.root}: no data.yaml or classes.txt names its classes")

    def draw(sample: Sample, size: Size) -> Mask:
        canvas = Canvas(sample.image, size)
        with reading(sample.mask or sample.image, "YOLO outlines"):
            for index, numbers in _rows(sample.mask, names):
                pixels = numbers.reshape(-1, 2) * size[::-1]
                if _is_box(numbers):
                    canvas.add_box(class_ids[index], [pixels[0] - pixels[1] / 2, pixels[1]])
                else:
                    canvas.add_polygons(class_ids[index], [pixels])
            return canvas.mask(labels)

    return Dataset(listing.root, labels, samples, unpaired, draw)


def _pairs(listing: Listing) -> tuple[dict[Path, Path | None], list[str]]:
    """Each picture's label file if it has one, and a line for each label file that is left."""
    images, labels = _keyed(listing)
    if not labels:
        return {}, []
    image_of, matched, unpaired = by_key(images), [], []
    for key, path in labels:
        namesakes = (image_of.get(key.with_name(name)) for name in earlier_names(key.name))
        if image := next(filter(None, namesakes), None):
            matched.append((image, path))
        else:
            unpaired.append(f"{path}: has no image; export with images, or remove it")
    label_of = by_key(matched)
    return {image: label_of.get(image) for image in image_of.values()}, unpaired


def _keyed(listing: Listing) -> tuple[Keyed, Keyed]:
    """Pictures and label files, each after its key. Those outside labels/ need a list of names."""
    texts = [p for p in listing.ending(".txt") if p.name.lower() not in NAME_LISTS]

    def keyed(paths: list[Path], kind: str | None) -> Keyed:
        return [(key, path) for path in paths if (key := _key(path, kind, listing))]

    if labels := keyed(texts, "labels"):
        return keyed(listing.pictures, "images"), labels
    texts = [p for p in texts if p.name.lower().partition(".")[0] not in FRAME_LISTS]
    for picture_kind, label_kind in ("images", "annotations"), (None, None):
        images, labels = keyed(listing.pictures, picture_kind), keyed(texts, label_kind)
        if dict(images).keys() & dict(labels).keys() and class_names(listing)[1]:
            return images, labels
    return [], []


def _key(path: Path, kind: str | None, listing: Listing) -> Path | None:
    """What a picture and its label file share, if the path has a folder of that kind."""
    *folders, name = map(loosely, listing.key(path).parts)
    if kind:
        if kind not in folders:
            return None
        folders[-1 - folders[::-1].index(kind)] = "images"
    stem, dot, suffix = name.rpartition(".")  # x.jpg.txt
    return Path(*folders, stem if stem and dot + suffix in IMAGE_SUFFIXES else name)


def _labelled(pairs: dict[Path, Path | None], listing: Listing) -> list[Path]:
    """A picture with no object needs no file, but a folder with no file at all is not labelled."""
    folders = {image.parent for image, path in pairs.items() if path}
    listing.warn_of([image for image in pairs if image.parent not in folders], NO_LABELS)
    kept = [image for image in pairs if image.parent in folders]
    is_outlined = {image: bool((path := pairs[image]) and read_lines(path)) for image in kept}
    if any("Label Studio" in read_text(path) for path in listing.named("notes.json")):
        if kept and not any(is_outlined.values()):
            raise InputError(f"{listing.root}: {NOTHING_CONVERTED}")
        listing.warn_of([image for image in kept if not is_outlined[image]], NOT_ANNOTATED)
        return [image for image in kept if is_outlined[image]]
    left_out = listing.passed_over(is_outlined)
    return [image for image in kept if image not in left_out]


def _is_box(numbers: Array) -> bool:
    return len(numbers) == BOX_NUMBERS


def _rows(path: Path | None, classes: Collection[int]) -> list[tuple[int, Array]]:
    if path is None:
        return []
    with reading(path, "YOLO labels"):
        return [_row(line, classes) for line in read_lines(path)]


def _row(line: str, classes: Collection[int]) -> tuple[int, Array]:
    index, *words = line.split()
    if len(words) % 2 and words[-1].isdecimal() and all("." in word for word in words[:-1]):
        words.pop()  # the number of a track, which CVAT may add
    numbers = np.array(words, float)
    if len(words) < BOX_NUMBERS or len(words) % 2 or not (np.abs(numbers - 0.5) < 1).all():
        raise ValueError(f"a line is a class and then pairs of numbers from 0 to 1: {line[:60]}")
    if float(index) not in classes:
        raise ValueError(f"there is no class {index}")
    return int(float(index)), numbers
