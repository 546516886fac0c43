"""The bundled models on patients that they never saw. For any other model:

python -m benchmarks.accuracy DATA MODEL
"""

import json
import sys
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.common import Figures
from robustsurg_deploy import Segmenter
from robustsurg_deploy.data.datasets import Dataset, open_dataset
from robustsurg_deploy.description.vocabulary import HOOK, TROCAR
from robustsurg_deploy.evaluation import metrics
from robustsurg_deploy.evaluation.scoring import score
from robustsurg_deploy.support.arrays import Image
from robustsurg_deploy.support.files import find_files
from robustsurg_deploy.support.pictures import IMAGE_SUFFIXES, read_image
from robustsurg_deploy.video.reading.sources import open_source
from robustsurg_deploy.weights import BUNDLED

SETS = {"cholecseg8k": "val", "endoscapes": "val", "robustmis": "val", "endovis15": None}
# Left out of training, since no validation video shows connective tissue.
WATCHED_CLIPS = ("video01_14859", "video01_14939", "video01_15019", "video01_15099")
PAINTED_SHARE = 0.02  # of the frame; a class that covers more counts as found


def pictures(path: Path, every: int = 1) -> Iterator[Image]:
    if path.is_dir():
        return map(read_image, find_files(path, IMAGE_SUFFIXES, recursive=True)[::every])
    return (frame.pixels for frame in open_source(path).frames() if frame.index % every == 0)


def two_instruments_iou(segmenter: Segmenter, folder: Path) -> float:
    names = "video", "left_mask", "right_mask"
    both = 0
    either = 0
    for frame, *masks in zip(*(pictures(folder / f"{n}.avi", 10) for n in names), strict=False):
        truth = np.maximum(*masks)[..., 0] > 35
        found = np.isin(segmenter(frame).mask, segmenter.description.class_ids("instrument"))
        both = both + (truth & found).sum()
        either = either + (truth | found).sum()
    return round(100 * both / either, 1)


def percent_showing(segmenter: Segmenter, name: str, frames: Iterable[Image]) -> float | None:
    """Of the frames, those in which the class is painted. None if the model lacks it."""
    if name not in segmenter.classes:
        return None
    class_id = segmenter.classes.index(name)
    shares = np.array([np.mean(segmenter(frame).mask == class_id) for frame in frames])
    return round(100 * np.mean(shares > PAINTED_SHARE), 1)


def class_ious(segmenter: Segmenter, dataset: Dataset) -> Figures:
    """Over all of a set's pixels, and as the mean of the frames that hold or predict the class."""
    scores = score(segmenter, dataset)
    names = scores.names
    confusions = scores.confusions
    figures: Figures = {}
    if (merged := metrics.merge_as_endovit(confusions, names)) is not None:
        pooled = metrics.class_metrics(confusions.sum(axis=0))["iou"]
        figures["hook"] = round(pooled[names.index(HOOK)], 1)
        figures["endovit_miou"] = round(np.nanmean(metrics.per_image_iou(merged)), 1)
        names = tuple(metrics.ENDOVIT_CLASSES)
        confusions = merged
    pooled = metrics.class_metrics(confusions.sum(axis=0))["iou"]
    by_frame = metrics.per_image_iou(confusions)
    is_present = confusions.sum(axis=(0, 2)) > 0
    named = [index for index in range(1, len(names)) if is_present[index]]  # 0 holds the border
    for index in named:
        figures[names[index]] = {
            "pooled": round(pooled[index], 1),
            "by_frame": round(by_frame[index], 1),
        }
    return figures | {"mean": round(pooled[named].mean(), 1)}


def watched_clips(data: Path) -> Dataset:
    dataset = open_dataset(data / "cholecseg8k")
    samples = [sample for sample in dataset.samples if sample.image.parent.name in WATCHED_CLIPS]
    return replace(dataset, samples=samples)


def held_out_of_intermountain(folder: Path) -> Iterator[Image]:
    return (read_image(path) for path in sorted(folder.glob("0000[47]_*")))


def measure_model(data: Path, model: str) -> Figures:
    segmenter = Segmenter(model)
    figures: Figures = {"backend": str(segmenter.backend)}
    for folder, split in SETS.items():
        figures[folder] = class_ious(segmenter, open_dataset(data / folder).subset(split))
    figures["watched clips of video 01"] = class_ious(segmenter, watched_clips(data))
    figures["two_instruments"] = two_instruments_iou(segmenter, data / "two_instruments")
    footage = {
        "robustmis/val": pictures(data / "robustmis/val/images", 3),
        "hysterectomy clip": pictures(data / "videos/hysterectomy_1080p.mp4", 5),
        "smoke clip": pictures(data / "videos/smoke_256.avi", 5),
        "appendectomy": held_out_of_intermountain(data / "intermountain/appendectomy"),
        "sages/val": pictures(data / "sages/val"),
    }
    figures["percent_with_gallbladder"] = {
        name: percent_showing(segmenter, "gallbladder", frames) for name, frames in footage.items()
    }
    figures["percent_with_trocar"] = {
        name: percent_showing(segmenter, TROCAR, pictures(data / f"clips/{name}.mp4", 40))
        for name in ("video05", "video15")
    }
    return figures


def measure(data: Path) -> Figures:
    return {model: measure_model(data, model) for model in BUNDLED}


if __name__ == "__main__":
    print(json.dumps(measure_model(Path(sys.argv[1]), sys.argv[2])))
