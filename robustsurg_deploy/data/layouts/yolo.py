"""Ultralytics' layout: a text file in labels/ for each picture in images/, a line an object."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from robustsurg_deploy.data.labels import label_set_of
from robustsurg_deploy.data.layouts.listing import Listing
from robustsurg_deploy.data.origins import origin_of
from robustsurg_deploy.data.outlines import fill_polygons, paint_regions
from robustsurg_deploy.data.samples import Dataset, Sample
from robustsurg_deploy.description.vocabulary import KINDS
from robustsurg_deploy.support.arrays import Array, Mask, Size
from robustsurg_deploy.support.errors import InputError, reading
from robustsurg_deploy.support.files import read_lines, read_yaml

BOX_NUMBERS = 4  # centre and size; a polygon has at least six


@dataclass(frozen=True)
class BoxDataset(Dataset):
    """It has a box around each instrument's head, and no masks."""

    names: tuple[str, ...] = ()

    def boxes(self, sample: Sample) -> list[tuple[str, Array]]:
        """Each one's name, and its centre (x, y), width and height as shares of the frame."""
        return [(self.names[index], numbers) for index, numbers in _rows(sample, len(self.names))]


def find(listing: Listing) -> Dataset | None:
    pairs = {image: _label_file(image, listing) for image in listing.pictures}
    present = set(listing.files)
    if not present.intersection(pairs.values()):
        return None
    source, names = _class_names(listing)
    labels, ids = label_set_of(names or KINDS, source, listing.classes)
    samples = [
        # A picture with no object needs no file.
        Sample(
            image,
            path if path in present else None,
            *origin_of(listing.key(image), labels.video_pattern),
        )
        for image, path in pairs.items()
        if path
    ]
    first = next(
        (row for sample in samples for row in _rows(sample, len(ids) if names else 256)), None
    )
    if first and len(first[1]) == BOX_NUMBERS:

        def refuse(sample: Sample, size: Size) -> Mask:
            raise InputError(f"{listing.root}: has boxes and no outlines, so it can only be scored")

        return BoxDataset(listing.root, labels, samples, [], refuse, tuple(names or KINDS))
    if not names:
        raise InputError(f"{listing.root}: no data.yaml or classes.txt names its classes")

    def draw(sample: Sample, size: Size) -> Mask:
        regions = []
        for index, numbers in _rows(sample, len(ids)):
            if len(numbers) == BOX_NUMBERS:
                raise InputError(f"{sample.mask}: has a box where other files have outlines")
            regions.append((ids[index], fill_polygons([numbers.reshape(-1, 2) * size[::-1]], size)))
        return paint_regions(regions, labels.are_instruments, size)

    return Dataset(listing.root, labels, samples, draw=draw)


def _label_file(image: Path, listing: Listing) -> Path | None:
    folders = list(listing.key(image).parent.parts)
    if "images" not in folders:
        return None
    folders[-1 - folders[::-1].index("images")] = "labels"
    return listing.root.joinpath(*folders, f"{image.stem}.txt")


def _class_names(listing: Listing) -> tuple[Path, list[str]]:
    for path in (path for path in listing.files if path.suffix in (".yaml", ".yml")):
        if names := read_yaml(path).get("names"):
            with reading(path, "a list of classes"):
                numbered = names if isinstance(names, dict) else dict(enumerate(names))
                numbered = {int(index): str(name) for index, name in numbered.items()}
                return path, [numbered[index] for index in range(len(numbered))]
    for path in listing.named("classes.txt", "obj.names"):
        return path, read_lines(path)
    return listing.root / "labels", []


def _rows(sample: Sample, classes: int) -> list[tuple[int, Array]]:
    if sample.mask is None:
        return []
    with reading(sample.mask, "YOLO labels"):
        rows = [np.array(line.split(), float) for line in read_lines(sample.mask)]
        for row in rows:
            if len(row) < 5 or not len(row) % 2 or not (np.abs(row[1:] - 0.5) < 1).all():
                raise ValueError("a line is a class and then pairs of numbers from 0 to 1")
            if row[0] not in range(classes):
                raise ValueError(f"there is no class {row[0]:g}")
    return [(int(row[0]), row[1:]) for row in rows]
