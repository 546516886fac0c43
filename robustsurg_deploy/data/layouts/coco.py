"""COCO's instance files, with polygons or run lengths, and their images anywhere nearby."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from robustsurg_deploy.data.canvas import QUARTER_TURNS, Canvas, orientation_of, size_from
from robustsurg_deploy.data.labels import label_set_of
from robustsurg_deploy.data.layouts.finding import PictureFinder, real_part, stated_path
from robustsurg_deploy.data.layouts.listing import (
    NO_LABELS,
    NOT_ANNOTATED,
    NOTHING_CONVERTED,
    Listing,
)
from robustsurg_deploy.data.origins import origin_of, split_named_in
from robustsurg_deploy.data.outlines import from_run_lengths
from robustsurg_deploy.data.samples import Dataset, Sample
from robustsurg_deploy.support.arrays import IGNORE, Mask, Size
from robustsurg_deploy.support.documents import read_json
from robustsurg_deploy.support.errors import InputError, reading

WHAT = "COCO annotations"
OTHER_TASKS = ("captions", "person_keypoints", "image_info", "labels_", "panoptic", "stuff")
Json = dict[str, Any]


@dataclass(frozen=True)
class _Frame:
    entry: Json  # of the file's `images`
    shapes: list[tuple[int, Json]]  # each annotation, after its class id
    is_from_label_studio: bool


def find(listing: Listing) -> Dataset | None:
    if not (documents := _documents(listing)):
        return None
    names: dict[tuple[Path, str], str] = {}
    for path, content in documents.items():
        with reading(path, WHAT):
            names |= {(path, number): name for number, name in _categories(content).items()}
    labels, ids = label_set_of(list(names.values()), next(iter(documents)), listing.classes)
    class_ids, finder = dict(zip(names, ids, strict=True)), PictureFinder(listing.pictures)

    frames, samples, unpaired, not_annotated = dict[Path, _Frame](), [], [], []
    for path, content in documents.items():
        own_ids = {number: index for (file, number), index in class_ids.items() if file == path}
        with reading(path, WHAT):
            for frame in _frames(content, own_ids):
                stated = stated_path(frame.entry["file_name"])
                image = finder.find(stated, path)
                if frame.is_from_label_studio and not frame.shapes:
                    not_annotated.append(image or stated)
                elif not image:
                    unpaired.append(
                        f"{path}: its image {stated.name} is missing; export with images"
                    )
                else:
                    finder.claim(image, path)
                    video, split = origin_of(real_part(image, stated), labels.video_pattern)
                    split = _split_of(listing.key(path), listing.key(image)) or split
                    samples.append(Sample(image, path, video, split))
                    frames[image] = frame
    if not_annotated and not (samples or unpaired):
        raise InputError(f"{listing.root}: {NOTHING_CONVERTED}")
    listing.warn_of([p for p in not_annotated if p not in frames], NOT_ANNOTATED)
    listing.warn_of([p for p in finder.unclaimed() if p not in not_annotated], NO_LABELS)
    left_out = listing.passed_over({image: bool(frame.shapes) for image, frame in frames.items()})
    samples = [sample for sample in samples if sample.image not in left_out]

    def draw(sample: Sample, size: Size) -> Mask:
        assert sample.mask is not None
        with reading(sample.mask, f"the outlines of {sample.image.name}"):
            return _drawn(frames[sample.image], sample.image, size).mask(labels)

    return Dataset(listing.root, labels, samples, unpaired, draw)


def _split_of(file: Path, image: Path) -> str | None:
    """The file's own name counts most, as in instances_test.json, unless it would train."""
    stated = split_named_in(*re.findall("[a-zA-Z]+", file.name))
    placed = split_named_in(*image.parent.parts[::-1], *file.parent.parts[::-1])
    return stated if stated in ("val", "test") else placed or stated


def _documents(listing: Listing) -> dict[Path, Json]:
    paths = listing.ending(".json")
    if any(path.name.startswith("instances") for path in paths):
        paths = [path for path in paths if not path.name.startswith(OTHER_TASKS)]
    documents = {}
    for path in paths:
        content = read_json(path)
        if isinstance(content, dict) and content.keys() >= {"images", "annotations", "categories"}:
            documents[path] = content
    return documents


def _id(given: object) -> str:
    """1, 1.0 and "1" are one id."""
    return str(given).strip().removesuffix(".0")


def _by_id(entries: list[Json], what: str) -> dict[str, Json]:
    found: dict[str, Json] = {}
    for entry in entries:
        if found.setdefault(_id(entry["id"]), entry) != entry:
            raise ValueError(f"two {what} have the id {entry['id']}")
    return found


def _categories(content: Json) -> dict[str, str]:
    """Names by id, less the heading that Roboflow puts over the classes."""
    if any("segments_info" in each for each in content["annotations"]):
        raise ValueError("it is panoptic; export COCO's instances")
    categories = _by_id(content["categories"], "categories")
    used = {_id(each["category_id"]) for each in content["annotations"]}
    headings = {each.get("supercategory") for each in categories.values()}
    return {
        number: "" if each["name"] is None else str(each["name"])
        for number, each in categories.items()
        if number in used or not (each["name"] in headings and each.get("supercategory") == "none")
    }


def _frames(content: Json, class_ids: dict[str, int]) -> Iterator[_Frame]:
    entries = _by_id(content["images"], "images")
    shapes: dict[str, list[tuple[int, Json]]] = {number: [] for number in entries}
    for each in content["annotations"]:
        for key, known in ("image_id", entries), ("category_id", class_ids):
            if _id(each[key]) not in known:
                raise ValueError(f"an annotation has the {key} {each[key]}, which is not listed")
        class_id = IGNORE if each.get("ignore") == 1 else class_ids[_id(each["category_id"])]
        shapes[_id(each["image_id"])].append((class_id, each))
    if content["annotations"] and not any(map(_has_outline, content["annotations"])):
        raise ValueError("each annotation is a box with no outline")
    info = content.get("info")
    is_from_label_studio = isinstance(info, dict) and info.get("contributor") == "Label Studio"
    return (_Frame(entry, shapes[key], is_from_label_studio) for key, entry in entries.items())


def _has_outline(annotation: Json) -> bool:
    return annotation.get("segmentation") not in (None, [], [[]], {}, "")


def _drawn(frame: _Frame, image: Path, size: Size) -> Canvas:
    stated, stretch = size_from(frame.entry.get("height"), frame.entry.get("width")), None
    if frame.is_from_label_studio and stated and orientation_of(image) in QUARTER_TURNS:
        # It shows a picture upright, and then scales polygons by the size that is stored.
        stated, stretch = size, np.divide(size, stated)[::-1]
    canvas = Canvas(image, size, stated)
    for class_id, annotation in frame.shapes:
        shape: Any = annotation.get("segmentation")
        if not _has_outline(annotation):
            if annotation.get("keypoints") or not annotation.get("bbox"):
                raise ValueError("an annotation is a point or a box with no outline")
            canvas.add_box(class_id, annotation["bbox"])
        elif isinstance(shape, dict):
            canvas.add_pixels(class_id, from_run_lengths(shape, canvas.stated))
        elif not isinstance(shape, list) or any(isinstance(each, dict) for each in shape):
            raise ValueError("a segmentation is neither polygons nor run lengths")
        else:
            polygons = shape if isinstance(shape[0], list) else [shape]
            if stretch is not None:
                polygons = [np.reshape(each, (-1, 2)) * stretch for each in polygons]
            canvas.add_polygons(class_id, polygons)
    return canvas
