"""Label Studio's JSON and JSON-MIN, the only exports that keep brush labels whole."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from robustsurg_deploy.data.canvas import Canvas, size_from
from robustsurg_deploy.data.labels import label_set_of
from robustsurg_deploy.data.layouts.finding import PictureFinder, stated_path
from robustsurg_deploy.data.layouts.listing import NO_LABELS, NOT_ANNOTATED, Listing
from robustsurg_deploy.data.origins import origin_of
from robustsurg_deploy.data.samples import Dataset, Sample
from robustsurg_deploy.support.arrays import Array, Mask, Size
from robustsurg_deploy.support.documents import read_json
from robustsurg_deploy.support.errors import reading
from robustsurg_deploy.support.pictures import IMAGE_SUFFIXES

WHAT = "Label Studio's tasks"
OPENING = rb'^\W*\[\s*\{[\s\S]*"(annotations|data|annotation_id|original_width|rle|points)"\s*:'
CHANNELS = 4  # of a brush label, whose alpha is the mask
GEOMETRY = {"x", "points", "rle", "imageDataURL", "vertices"}  # a choice or a note has none
Json = dict[str, Any]
Shape = tuple[str, Json]  # a class's name, and a region of an annotation's `result`


def find(listing: Listing) -> Dataset | None:
    finder, frames = PictureFinder(listing.pictures), dict[Path, tuple[Path, list[Shape]]]()
    unpaired, not_annotated, source = [], [], None
    for path in listing.opening_with(".json", OPENING):
        with reading(path, WHAT):
            tasks = [_in_full(task) for task in read_json(path)]
            if not any({"id", "data", "annotations"} <= task.keys() for task in tasks):
                continue  # tasks that are yet to be imported have no id
            source = path
            for task in tasks:
                stated = _picture_of(task)
                image, annotation = finder.find(stated, path), _annotation_of(task, stated)
                if annotation is None:
                    not_annotated.append(image or stated)
                elif image:
                    finder.claim(image, path)
                    frames[image] = path, list(_shapes(annotation["result"], stated))
                else:
                    unpaired.append(
                        f"{path}: its image {stated.name} is missing; put the pictures beside it"
                    )
    if source is None:
        return None
    listing.warn_of([p for p in not_annotated if p not in frames], NOT_ANNOTATED)
    listing.warn_of([p for p in finder.unclaimed() if p not in not_annotated], NO_LABELS)
    names = sorted({name for _, shapes in frames.values() for name, _ in shapes})
    labels, ids = label_set_of(names, source, listing.classes)
    class_ids = dict(zip(names, ids, strict=True))
    samples = [
        Sample(image, path, *origin_of(listing.key(image), labels.video_pattern))
        for image, (path, _) in frames.items()
    ]

    def draw(sample: Sample, size: Size) -> Mask:
        path, shapes = frames[sample.image]
        with reading(path, f"the outlines of {sample.image.name}"):
            canvas = Canvas(sample.image, size, _stated_size(shapes))
            for name, region in shapes:
                _add(region, class_ids[name], canvas)
            return canvas.mask(labels)

    return Dataset(listing.root, labels, samples, unpaired, draw)


def _in_full(task: Json) -> Json:
    """JSON-MIN has a task's data beside a list of regions for each tool."""
    if "annotation_id" not in task or "annotations" in task:
        return task
    tools = {tool: values for tool, values in task.items() if isinstance(values, list)}
    regions = [
        value | {"type": tool, "value": value, "id": str([value.get(key) for key in GEOMETRY])}
        for tool, values in tools.items()
        for value in values
        if isinstance(value, dict)
    ]
    is_annotated = regions or task["annotation_id"] is not None
    return task | {"data": task, "annotations": [{"result": regions}] if is_annotated else []}


def _picture_of(task: Json) -> Path:
    paths = [stated_path(each) for each in task["data"].values() if isinstance(each, str)]
    if not (pictures := [path for path in paths if path.suffix.lower() in IMAGE_SUFFIXES]):
        raise ValueError(f"task {task.get('id')} names no picture")
    return stated_path(task["data"]["image"]) if "image" in task["data"] else pictures[0]


def _annotation_of(task: Json, picture: Path) -> Json | None:
    done = [each for each in task.get("annotations") or [] if not each.get("was_cancelled")]
    done = [each for each in done if each.get("ground_truth")] or done
    if len(done) > 1:
        raise ValueError(f"{picture.name} has {len(done)} annotations; keep one of them")
    return done[0] if done else None


def _shapes(regions: list[Json], picture: Path) -> Iterator[Shape]:
    """A region with a tool apart from its labels is given twice, and once has its class."""
    drawn = [each for each in regions if GEOMETRY.intersection(each.get("value", ()))]
    named = {each.get("id") for each in drawn if _classes(each)}
    for region in drawn:
        classes = _classes(region)
        if len(classes) == 1:
            yield classes[0], region
        elif classes or region.get("id") not in named:
            raise ValueError(f"a region of {picture.name} has {len(classes)} labels, and needs one")


def _classes(region: Json) -> list[str]:
    return [
        name for key, names in region["value"].items() if key.endswith("labels") for name in names
    ]


def _stated_size(shapes: list[Shape]) -> Size | None:
    sizes = (size_from(r.get("original_height"), r.get("original_width")) for _, r in shapes)
    stated = set(filter(None, sizes))
    if len(stated) > 1:
        raise ValueError("its regions were drawn on pictures of different sizes")
    return stated.pop() if stated else None


def _add(region: Json, class_id: int, canvas: Canvas) -> None:
    value, percent = region["value"], np.divide(canvas.stated[::-1], 100)

    def pairs(*keys: str) -> Array:
        return np.array([value[key] for key in keys], float).reshape(-1, 2) * percent

    if "rle" in value:
        canvas.add_pixels(class_id, _brushed(value["rle"], canvas.stated))
    elif "points" in value:
        canvas.add_polygons(class_id, [np.array(value["points"], float) * percent])
    elif "radiusX" in value:
        centre, radii = pairs("x", "y", "radiusX", "radiusY")
        canvas.add_ellipse(class_id, centre, radii, value.get("rotation", 0))
    elif "height" in value:
        canvas.add_box(class_id, pairs("x", "y", "width", "height"))
    else:
        raise ValueError(f"one is of {region['type']}; use polygons, ellipses or the brush")


def _brushed(packed: list[int], size: Size) -> Array:
    """HxW booleans. The stream of bits has a header, and then runs that repeat or list values."""
    bits, place = (np.unpackbits(np.array(packed, np.uint8)) + ord("0")).tobytes(), 0

    def take(count: int) -> int:
        nonlocal place
        place += count
        if place > len(bits):
            raise ValueError("a brush label is cut off")
        return int(bits[place - count : place], 2)

    total, value_bits = take(32), take(5) + 1
    length_bits = [take(4) + 1 for _ in range(4)]
    if total != size[0] * size[1] * CHANNELS:
        raise ValueError("a brush label is not of its picture's size")
    values, filled = np.zeros(total, np.uint8), 0
    while filled < total:
        repeats, length = take(1), take(length_bits[take(2)]) + 1
        run = take(value_bits) if repeats else [take(value_bits) for _ in range(length)]
        values[filled : filled + length] = run
        filled += length
    alpha = values.reshape(*size, CHANNELS)[..., -1]
    return alpha > alpha.max() // 2
