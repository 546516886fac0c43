"""Takes the drafts in FOLDER/drafts through the labelling tools' own code, into FOLDER/back.

It runs as a program of its own, with the tools of tests/labelling/tools.txt on its path.
"""

import copy
import json
import os
import shutil
import sys
from pathlib import Path

import datumaro
import numpy as np
import PIL.Image
import supervision
import yaml
from label_studio_sdk.converter import Converter, brush
from label_studio_sdk.converter.imports.coco import convert_coco_to_ls

EXIF_TURNED_RIGHT = {274: 6}
BRUSH_CONFIG = """<View><Image name="image" value="$image"/>
<BrushLabels name="brush" toName="image"><Label value="liver"/></BrushLabels></View>"""


def export_as_cvat_does(dataset, name):
    dataset.export(f"back/{name}_to_coco", "coco_instances", save_media=True)
    dataset.export(f"back/{name}_to_xml", "cvat", save_media=True)
    for step in "polygons_to_masks", "merge_instance_segments":
        dataset.transform(step)
    dataset.export(f"back/{name}_to_masks", "voc_segmentation", save_media=True, label_map="source")
    options = {"save_media": True, "label_map": "source", "save_dataset_meta": True}
    dataset.export(f"back/{name}_to_meta", "voc_segmentation", **options)
    dataset.export(f"back/{name}_to_panoptic", "coco_panoptic", save_media=True)


def through_datumaro():
    for name, kind in ("coco", "coco_instances"), ("cvat", "voc_segmentation"):
        export_as_cvat_does(
            datumaro.Dataset.import_from(f"drafts/{name}", kind), f"datumaro_{name}"
        )
    ellipse = datumaro.Ellipse(40, 30, 120, 70, label=0)
    picture = datumaro.Image.from_numpy(np.zeros((120, 160, 3), np.uint8), ext=".png")
    item = datumaro.DatasetItem("op_1", media=picture, annotations=[ellipse])
    dataset = datumaro.Dataset.from_iterable([item], categories=["liver"])
    dataset.export("back/datumaro_ellipse", "coco_instances", save_media=True)


def through_supervision():
    load = supervision.DetectionDataset
    coco = load.from_coco(
        "drafts/coco/images/default", "drafts/coco/annotations/instances_default.json", True
    )
    coco.as_coco("back/supervision_coco", "back/supervision_coco/_annotations.coco.json")
    # Each list in data.yaml is loaded, as CVAT does it.
    settings = yaml.safe_load(Path("drafts/yolo/data.yaml").read_text("utf-8"))
    lists = [Path("drafts/yolo", settings[key]).read_text().split() for key in ("train", "val")]
    yolo = load.from_yolo(
        "drafts/yolo/images/train", "drafts/yolo/labels/train", "drafts/yolo/data.yaml", True
    )
    assert sum(map(len, lists)) == len(yolo)
    yolo.as_yolo(*(f"back/supervision_yolo/{name}" for name in ("images", "labels", "data.yaml")))
    yolo.as_yolo("back/supervision_flat", "back/supervision_flat", "back/supervision_flat/a.yaml")
    yolo.as_yolo(*(f"back/supervision_annotations/{n}" for n in ("images", "annotations", "a.yml")))
    yolo.as_labelme("back/supervision_labelme", "back/supervision_labelme")


def export_from_label_studio(tasks, config, name, formats):
    """The pictures go beside the formats that come without them, under their first names."""
    Path("export.json").write_text(json.dumps(tasks))
    for kind in formats:
        folder = f"back/{name}_{kind.removesuffix('_WITH_IMAGES').lower()}"
        converter = Converter(config, project_dir=".", upload_dir="upload")
        converter.convert("export.json", folder, kind, is_dir=False)
        if not kind.endswith("_WITH_IMAGES"):
            shutil.copytree("drafts/coco/images/default", f"{folder}/images", dirs_exist_ok=True)


def uploaded(tasks):
    """As Label Studio holds tasks whose pictures were uploaded, which renames them."""
    Path("upload/1").mkdir(parents=True)
    for number, task in enumerate(tasks, start=1):
        name = task["data"]["image"].rpartition("=")[2].lstrip("/")
        shutil.copy(f"drafts/coco/images/default/{name}", f"upload/1/{number:08x}-{name}")
        task |= {"id": number, "data": {"image": f"/data/upload/1/{number:08x}-{name}"}}
    return tasks


def brushed(task):
    """With each class's pixels in place of its polygons."""
    name = task["data"]["image"].partition("-")[2]
    truth = np.load(f"truth/{Path(name).stem}.npz")
    sizes = {"original_width": 160, "original_height": 120}
    regions = [
        {"from_name": "brush", "to_name": "image", "type": "brushlabels", **sizes}
        | {"value": {"rle": brush.mask2rle(inside * np.uint8(255)), "brushlabels": [label]}}
        for label, inside in truth.items()
    ]
    return task | {"annotations": [{"result": regions}] if regions else []}


def through_label_studio():
    convert_coco_to_ls("drafts/coco/annotations/instances_default.json", "tasks.json")
    tasks = uploaded(json.loads(Path("tasks.json").read_text()))
    config = Path("tasks.label_config.xml").read_text()
    tasks[-1]["annotations"] = []  # nobody got to the last
    with_images = ["COCO_WITH_IMAGES", "YOLO_WITH_IMAGES"]
    export_from_label_studio(tasks, config, "studio", [*with_images, "JSON", "JSON_MIN"])
    formats = ["JSON", "JSON_MIN", "BRUSH_TO_COCO", *with_images]
    export_from_label_studio([*map(brushed, tasks)], BRUSH_CONFIG, "brush", formats)

    deleted = copy.deepcopy(tasks)
    regions = deleted[0]["annotations"][0]["result"]
    regions[:] = [each for each in regions if each["value"].get("polygonlabels") != ["grasper"]]
    export_from_label_studio(deleted, config, "deleted", [*with_images, "JSON"])

    unopened = copy.deepcopy(tasks)
    unopened[0] |= {"predictions": unopened[0]["annotations"], "annotations": []}
    unopened[1]["annotations"] = [{"result": [], "was_cancelled": True}]
    export_from_label_studio(unopened, config, "unopened", [*with_images, "JSON"])

    exif = PIL.Image.Exif()
    exif.update(EXIF_TURNED_RIGHT)
    for path in Path("upload/1").iterdir():
        PIL.Image.open(path).rotate(90, expand=True).save(path, exif=exif)
    export_from_label_studio(tasks, config, "turned", with_images)


if __name__ == "__main__":
    os.chdir(sys.argv[1])
    through_datumaro()
    through_supervision()
    through_label_studio()
