"""What INT8 and `tiny` cost in accuracy. Unlike a time, it holds on any machine."""

from pathlib import Path

import numpy as np

from benchmarks.common import Figures
from benchmarks.latency import ways_to_run
from robustsurg_deploy import Segmenter
from robustsurg_deploy.backends.agreement import TOLERANCES, class_agreements
from robustsurg_deploy.backends.trial_frames import as_input
from robustsurg_deploy.data.datasets import open_dataset
from robustsurg_deploy.evaluation.scoring import score, summarise
from robustsurg_deploy.support.files import find_files
from robustsurg_deploy.support.pictures import IMAGE_SUFFIXES, read_image


def agreement(model: str, paths: list[Path]) -> Figures:
    """Of the bundled INT8 file with its FP32 checkpoint, over the cells of their logits."""
    rounded, exact = Segmenter(model, "openvino"), Segmenter(model, "torch")
    pictures = [as_input(read_image(path), exact.description)[None] for path in paths]
    actual, expected = (
        np.concatenate([each.engine.infer(picture).logits for picture in pictures])
        for each in (rounded, exact)
    )
    ids = actual.argmax(axis=1)
    by_frame = 100 * (ids == expected.argmax(axis=1)).mean(axis=(1, 2))
    classes = class_agreements(expected, ids, exact.classes, TOLERANCES["int8"].tie_lead)
    return {
        "frames": len(paths),
        "equal_percent": round(float(by_frame.mean()), 2),
        "worst_frame_percent": round(float(by_frame.min()), 2),
        "classes": {
            name: {"cells": each.predictions, "iou": each.iou, "decisive_iou": each.decisive_iou}
            for name, each in classes.items()
        },
    }


def measure(data: Path) -> Figures:
    validation = open_dataset(data / "cholecseg8k").subset("val")
    footage = {
        "videos 17 and 52": [sample.image for sample in validation.samples],
        "sages val": find_files(data / "sages/val", IMAGE_SUFFIXES),
        "intermountain": find_files(data / "intermountain", IMAGE_SUFFIXES, recursive=True),
    }
    scores = {
        name: {"merged_miou": summarise(score(model, validation))["merged"]["miou"]}
        for name, model in ways_to_run().items()
    }
    agreements = {
        model: {name: agreement(model, paths) for name, paths in footage.items()}
        for model in ("lite", "tiny")
    }
    return scores | {"int8 against fp32": agreements}
