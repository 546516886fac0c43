"""LabelMe's own files: a JSON file of shapes for each picture."""

import base64
import io
from pathlib import Path
from typing import Any

import numpy as np

from robustsurg_deploy.data.canvas import Canvas, size_from
from robustsurg_deploy.data.labels import label_set_of
from robustsurg_deploy.data.layouts.finding import PictureFinder, stated_path
from robustsurg_deploy.data.layouts.listing import NO_LABELS, NO_OUTLINES, Listing
from robustsurg_deploy.data.origins import origin_of
from robustsurg_deploy.data.outlines import placed
from robustsurg_deploy.data.samples import Dataset, Sample
from robustsurg_deploy.support.arrays import Array, Mask, Size
from robustsurg_deploy.support.documents import read_json
from robustsurg_deploy.support.errors import reading
from robustsurg_deploy.support.pictures import open_picture

WHAT = "LabelMe's outlines"


def find(listing: Listing) -> Dataset | None:
    if not (paths := listing.opening_with(".json", rb'"(shapes|imageData)"\s*:')):
        return None
    finder, names, pairs, unpaired = PictureFinder(listing.pictures), set[str](), [], []
    empty: list[Path] = []
    for path in paths:
        with reading(path, WHAT):
            content = read_json(path)
            names.update(shape["label"] or "" for shape in content["shapes"])
            stated = stated_path(content["imagePath"])
            renamed = Path(path.stem + stated.suffix)
        if image := finder.find(stated, path) or finder.find(renamed, path):
            finder.claim(image, path)
            pairs.append((image, path))
            empty += [] if content["shapes"] else [image]
        else:
            unpaired.append(f"{path}: its image {stated.name} is missing")
    listing.warn_of(finder.unclaimed(), NO_LABELS)
    listing.warn_of(empty, NO_OUTLINES)
    labels, ids = label_set_of(sorted(names), listing.root / "labels", listing.classes)
    class_ids = dict(zip(sorted(names), ids, strict=True))
    samples = [
        Sample(image, path, *origin_of(listing.key(image), labels.video_pattern))
        for image, path in pairs
    ]

    def draw(sample: Sample, size: Size) -> Mask:
        assert sample.mask is not None
        with reading(sample.mask, WHAT):
            content = read_json(sample.mask)
            stated = size_from(content.get("imageHeight"), content.get("imageWidth"))
            canvas = Canvas(sample.image, size, stated)
            for shape in content["shapes"]:
                _add(shape, class_ids[shape["label"]], canvas)
            return canvas.mask(labels)

    return Dataset(listing.root, labels, samples, unpaired, draw)


def _add(shape: dict[str, Any], class_id: int, canvas: Canvas) -> None:
    points = np.array(shape["points"], float)
    match shape.get("shape_type") or "polygon":
        case "polygon":
            canvas.add_polygons(class_id, [points])
        case "circle":
            canvas.add_ellipse(class_id, points[0], [np.linalg.norm(points[1] - points[0])] * 2)
        case "mask":
            canvas.add_pixels(class_id, _placed(shape["mask"], points[0], canvas.stated))
        case "rectangle":
            canvas.add_box(class_id, [points.min(axis=0), np.ptp(points, axis=0)])
        case kind:
            raise ValueError(f"'{shape['label']}' is a {kind}, which is no outline")


def _placed(encoded: str, corner: Array, size: Size) -> Array:
    """A mask is a small PNG, with the place of its upper left corner."""
    patch = open_picture(io.BytesIO(base64.b64decode(encoded)), "a mask in LabelMe's file")
    return placed(np.asarray(patch.convert("L")) > 0, corner, size)
