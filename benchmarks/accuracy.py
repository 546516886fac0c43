"""A model on patients that it never saw. For another model than the bundled one:

python -m benchmarks.accuracy DATA MODEL
"""

import json
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from benchmarks.common import Figures
from robustsurg_deploy import Result, Segmenter
from robustsurg_deploy.data.datasets import open_dataset
from robustsurg_deploy.evaluation.scoring import score, summarise
from robustsurg_deploy.support.arrays import Image
from robustsurg_deploy.support.files import find_files
from robustsurg_deploy.support.pictures import IMAGE_SUFFIXES, read_image
from robustsurg_deploy.video.reading.sources import open_source

SETS = {"cholecseg8k": "val", "endoscapes": "val", "robustmis": "val", "endovis15": None}
PAINTED_SHARE = 0.02  # of the frame; a gallbladder that covers more counts as found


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


def percent_with_gallbladder(segmenter: Segmenter, results: Iterable[Result]) -> float:
    gallbladder = segmenter.classes.index("gallbladder")
    return round(
        100 * np.mean([np.mean(r.mask == gallbladder) > PAINTED_SHARE for r in results]), 1
    )


def measure(data: Path, model: str = "lite") -> Figures:
    segmenter = Segmenter(model)
    figures: dict[str, object] = {}
    for folder, split in SETS.items():
        summary = summarise(score(segmenter, open_dataset(data / folder).subset(split)))
        ious = {name: each["iou"] for name, each in summary["classes"].items() if each["pixels"]}
        if merged := summary.get("merged"):
            ious["instruments"] = merged["classes"]["instruments"]["iou"]
            ious |= {"merged_miou": merged["miou"], "endovit_miou": summary["endovit"]["miou"]}
        figures[folder] = {name: round(value, 1) for name, value in ious.items()}
    figures["two_instruments"] = two_instruments_iou(segmenter, data / "two_instruments")
    views = {
        "robustmis/val": pictures(data / "robustmis/val/images"),
        "hysterectomy clip": pictures(data / "videos/hysterectomy_1080p.mp4", 5),
        "smoke clip": pictures(data / "videos/smoke_256.avi", 5),
        "sages/val": pictures(data / "sages/val"),
    }
    figures["percent_with_gallbladder"] = {
        name: percent_with_gallbladder(segmenter, map(segmenter, frames))
        for name, frames in views.items()
    }
    return {"backend": str(segmenter.backend)} | figures


if __name__ == "__main__":
    print(json.dumps(measure(Path(sys.argv[1]), sys.argv[2])))
