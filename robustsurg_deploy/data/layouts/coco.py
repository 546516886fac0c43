"""COCO's instance files, with polygons or run lengths, and their images anywhere nearby."""

import json
import re
from collections import defaultdict
from pathlib import Path, PureWindowsPath
from typing import Any
from urllib.parse import unquote

from robustsurg_deploy.data.labels import label_set_of
from robustsurg_deploy.data.layouts.listing import Listing
from robustsurg_deploy.data.origins import origin_of, split_named_in
from robustsurg_deploy.data.outlines import fill_polygons, from_run_lengths, paint_regions
from robustsurg_deploy.data.samples import Dataset, Sample
from robustsurg_deploy.support.arrays import Array, Mask, Size
from robustsurg_deploy.support.errors import InputError, reading

WHAT = "COCO annotations"
OTHER_TASKS = ("captions", "person_keypoints", "image_info", "labels_", "panoptic", "stuff")


def find(listing: Listing) -> Dataset | None:
    documents = {path: content for path in listing.files if (content := _document(path))}
    if not documents:
        return None
    names: dict[tuple[Path, Any], str] = {}
    for path, content in documents.items():
        with reading(path, WHAT):
            names |= {(path, each["id"]): each["name"].strip() for each in content["categories"]}
    labels, ids = label_set_of(list(names.values()), next(iter(documents)), listing.classes)
    class_ids, by_name = dict(zip(names, ids, strict=True)), defaultdict[str, list[Path]](list)
    for picture in listing.pictures:
        by_name[picture.name].append(picture)

    shapes, samples, unpaired = dict[Path, list[Any]](), dict[Path, Sample](), list[str]()
    for path, content in documents.items():
        with reading(path, WHAT):
            drawn = defaultdict[Any, list[Any]](list)
            for each in content["annotations"]:
                if not each.get("segmentation"):
                    raise InputError(
                        f"{path}: annotation {each.get('id')} is a box with no outline"
                    )
                drawn[each["image_id"]].append(
                    (class_ids[path, each["category_id"]], each["segmentation"])
                )
            for entry in content["images"]:
                stated = Path(PureWindowsPath(entry["file_name"]).as_posix())
                candidates = by_name[stated.name] or by_name[unquote(stated.name)]
                if not candidates:
                    unpaired.append(
                        f"{path}: its image {stated.name} is missing; export with images"
                    )
                    continue
                image = max(candidates, key=lambda each: _nearness(each, stated, path))
                if image in samples:
                    raise InputError(
                        f"{image}: is labelled in {samples[image].mask} and again in {path}"
                    )
                video, split = origin_of(_key(image, stated), labels.video_pattern)
                words = re.findall("[a-zA-Z]+", listing.key(path).as_posix())
                split = split or split_named_in(*words, *listing.key(image).parent.parts)
                samples[image], shapes[image] = (
                    Sample(image, path, video, split),
                    drawn[entry["id"]],
                )

    def draw(sample: Sample, size: Size) -> Mask:
        assert sample.mask is not None
        with reading(sample.mask, f"{WHAT} of {sample.image.name}"):
            regions = [(class_id, _filled(shape, size)) for class_id, shape in shapes[sample.image]]
        return paint_regions(regions, labels.are_instruments, size)

    return Dataset(listing.root, labels, list(samples.values()), unpaired, draw)


def _document(path: Path) -> dict[str, Any] | None:
    if path.suffix.lower() != ".json" or path.name.startswith(OTHER_TASKS):
        return None
    with reading(path, "JSON"):
        content = json.loads(path.read_bytes())
    is_coco = isinstance(content, dict) and content.keys() >= {
        "images",
        "annotations",
        "categories",
    }
    return content if is_coco else None


def _nearness(image: Path, stated: Path, document: Path) -> tuple[int, int]:
    """Among images of one name: the folders shared with the stated path, then with the file."""
    return _shared(image.parts[::-1], stated.parts[::-1]), _shared(image.parts, document.parts)


def _shared(first: tuple[str, ...], second: tuple[str, ...]) -> int:
    differ = (index for index, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(differ, min(len(first), len(second)))


def _key(image: Path, stated: Path) -> Path:
    """The part of the stated path that is real here."""
    return Path(
        *image.parts[-max(1, _shared(image.parts[::-1], stated.parts[::-1])) :]
    ).with_suffix("")


def _filled(shape: Any, size: Size) -> Array:
    return from_run_lengths(shape, size) if isinstance(shape, dict) else fill_polygons(shape, size)
