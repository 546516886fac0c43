"""How often `familiar` is True, on footage that should be and footage that should not."""

from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np

from benchmarks.accuracy import pictures
from benchmarks.common import Figures
from robustsurg_deploy import Segmenter
from robustsurg_deploy.data.datasets import open_dataset
from robustsurg_deploy.support.arrays import Image
from robustsurg_deploy.support.pictures import read_image

HELD_OUT_PHOTOGRAPHS = 50  # the last ones by name, which training leaves out
WARM = (1.2, 0.7, 0.6)


def in_a_scope(picture: Image) -> Image:
    frame = cv2.resize(picture, (854, 480))
    return frame * cv2.circle(np.zeros_like(frame), (427, 240), 330, (1, 1, 1), cv2.FILLED)


def footage(data: Path) -> dict[str, Iterable[Image]]:
    def labelled(folder: str, split: str | None) -> list[Image]:
        return [read_image(s.image) for s in open_dataset(data / folder).subset(split).samples]

    random = np.random.default_rng(0)
    shape = (480, 854, 3)
    videos = data / "videos"
    patients = labelled("cholecseg8k", "val")
    hospitals = list(pictures(data / "sages/val"))
    photographs = list(pictures(data / "photographs"))[-HELD_OUT_PHOTOGRAPHS:]
    warm = [(each * WARM).clip(0, 255).astype(np.uint8) for each in photographs]
    return {
        "blank": [np.full(shape, level, np.uint8) for level in (0, 4, 16, 128, 255)],
        "noise": [random.integers(0, top, shape, np.uint8) for top in (16, 64, 128, 256)],
        "photographs": photographs,
        "warm photographs": warm,
        "warm photographs in a circle": map(in_a_scope, warm),
        "swapped channels": [frame[..., ::-1] for frame in hospitals],
        "eye operation": pictures(data / "cataract"),
        "videos 17 and 52": patients,
        "sages val": hospitals,
        "endoscapes val": labelled("endoscapes", "val"),
        "robustmis val": labelled("robustmis", "val"),
        "endovis15": labelled("endovis15", None),
        "720p cholecystectomy": pictures(videos / "cholecystectomy_720p.mp4", 5),
        "hysterectomy": pictures(videos / "hysterectomy_1080p.mp4", 5),
    }


def measure_model(data: Path, model: str) -> Figures:
    segmenter = Segmenter(model, "openvino")
    verdicts = {
        name: [bool(segmenter(frame).familiar) for frame in frames]
        for name, frames in footage(data).items()
    }
    return {name: {"frames": len(each), "familiar": sum(each)} for name, each in verdicts.items()}


def measure(data: Path) -> Figures:
    return {model: measure_model(data, model) for model in ("lite", "tiny")}
