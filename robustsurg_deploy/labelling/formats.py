"""Write drafts in the layouts that labelling tools import."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import PIL.Image
import yaml

from robustsurg_deploy.data.layouts.cvat import voc_colour
from robustsurg_deploy.data.outlines import sewn, trace_polygons
from robustsurg_deploy.description.classes import Colour
from robustsurg_deploy.labelling.drafts import Draft, Region
from robustsurg_deploy.support.arrays import Array
from robustsurg_deploy.support.files import write_json

MARK = "model-labelled: made by a model, for a person to correct"
Labels = Mapping[str, Colour]


def _objects(region: Region) -> list[list[Array]]:
    """Each object's polygons. An organ's islands are objects of their own, to be edited apart."""
    polygons = trace_polygons(region.inside)
    return [polygons] if polygons and region.is_instrument else [[each] for each in polygons]


def _place(draft: Draft, folder: Path) -> str:
    folder.mkdir(parents=True, exist_ok=True)
    name = f"{draft.name}.jpg"
    PIL.Image.fromarray(draft.picture).save(folder / name, quality=95, subsampling=0)
    return name


def _write_lines(path: Path, lines: Iterable[str]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{line}\n" for line in lines), "utf-8")


def write_coco(drafts: Iterable[Draft], labels: Labels, folder: Path) -> None:
    ids = {n: i for i, n in enumerate(labels, 1)}
    images: list[Any] = []
    annotations: list[Any] = []
    for number, draft in enumerate(drafts, start=1):
        name = _place(draft, folder / "images/default")
        height, width = draft.size
        images.append({"id": number, "file_name": name, "height": height, "width": width})
        for region in draft.regions:
            for polygons in _objects(region):
                corners = np.vstack(polygons)
                annotations.append(
                    {
                        "id": len(annotations) + 1,
                        "image_id": number,
                        "category_id": ids[region.name],
                        "segmentation": [each.ravel().tolist() for each in polygons],
                        "area": sum(cv2.contourArea(each.astype(np.float32)) for each in polygons),
                        "bbox": [*corners.min(axis=0).tolist(), *np.ptp(corners, axis=0).tolist()],
                        "iscrowd": 0,
                    }
                )
    categories = [{"id": index, "name": name, "supercategory": ""} for name, index in ids.items()]
    content = {"info": {"description": MARK}, "licenses": [], "categories": categories}
    path = folder / "annotations/instances_default.json"
    write_json(path, content | {"images": images, "annotations": annotations})


def write_cvat(drafts: Iterable[Draft], labels: Labels, folder: Path) -> None:
    colours: dict[str, Colour] = {"background": (0, 0, 0)}
    for name, (red, green, blue) in labels.items():
        while (red, green, blue) in colours.values():  # a colour is what tells a class here
            blue = (blue + 1) % 256
        colours[name] = red, green, blue
    lines = [f"{name}:{','.join(map(str, colour))}::" for name, colour in colours.items()]
    _write_lines(folder / "labelmap.txt", [f"# {MARK}", "# label:color_rgb:parts:actions", *lines])
    if any(name.startswith("#") or ":" in name for name in colours):
        # CVAT cannot read such a name from the label map, and prefers this file to it.
        meta = {"label_map": dict(enumerate(colours)), "segmentation_colors": [*colours.values()]}
        write_json(folder / "dataset_meta.json", meta)
    names = []
    for draft in drafts:
        names.append(Path(_place(draft, folder / "JPEGImages")).stem)
        classes, objects = np.zeros((2, *draft.size, 3), np.uint8)
        for number, region in enumerate(draft.regions, start=1):
            classes[region.inside] = colours[region.name]
            objects[region.inside] = voc_colour(number)  # by which CVAT numbers objects
        for kind, mask in ("SegmentationClass", classes), ("SegmentationObject", objects):
            (folder / kind).mkdir(exist_ok=True)
            PIL.Image.fromarray(mask).save(folder / kind / f"{draft.name}.png")
    _write_lines(folder / "ImageSets/Segmentation/default.txt", names)


def write_yolo(drafts: Iterable[Draft], labels: Labels, folder: Path) -> None:
    names = list(labels)
    listed = []
    for draft in drafts:
        listed.append(f"./images/train/{_place(draft, folder / 'images/train')}")
        lines = [
            " ".join(
                [
                    str(names.index(region.name)),
                    *(f"{v:.5f}" for v in (sewn(polygons) / draft.size[::-1]).ravel()),
                ]
            )
            for region in draft.regions
            for polygons in _objects(region)
        ]
        _write_lines(folder / f"labels/train/{draft.name}.txt", lines)
    _write_lines(folder / "train.txt", listed)
    # Ultralytics insists on a `val`, and CVAT imports a frame once for each list that has it.
    _write_lines(folder / "val.txt", [])
    settings = {"names": dict(enumerate(names)), "train": "train.txt", "val": "val.txt"}
    _write_lines(folder / "data.yaml", [f"# {MARK}", yaml.safe_dump(settings, allow_unicode=True)])


WRITERS: dict[str, Callable[[Iterable[Draft], Labels, Path], None]] = {
    "coco": write_coco,
    "cvat": write_cvat,
    "yolo": write_yolo,
}
