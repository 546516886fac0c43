"""The bundled model on patients and a hospital that it never saw."""

from pathlib import Path

from benchmarks.common import Figures
from robustsurg_deploy import Segmenter
from robustsurg_deploy.data.datasets import open_dataset
from robustsurg_deploy.evaluation.scoring import score, summarise

SETS = {"cholecseg8k": "val", "endoscapes": "val", "endovis15": None}


def measure(data: Path) -> Figures:
    models = {
        "int8": Segmenter(backend="openvino"),
        "fp32": Segmenter(backend="torch"),
        "int8 without framing": Segmenter(backend="openvino", framing=False),
    }
    figures: Figures = {name: {} for name in models}
    for folder, split in SETS.items():
        dataset = open_dataset(data / folder).subset(split)
        for name, model in models.items():
            summary = summarise(score(model, dataset))
            ious = {c: each["iou"] for c, each in summary["classes"].items() if each["pixels"]}
            figures[name][folder] = {"miou": summary["miou"], "iou": ious}
            if "merged" in summary:
                merged = summary["merged"]
                figures[name][folder] |= {
                    "merged_miou": merged["miou"],
                    "instruments_iou": merged["classes"]["instruments"]["iou"],
                    "endovit_miou": summary["endovit"]["miou"],
                }
    return figures
