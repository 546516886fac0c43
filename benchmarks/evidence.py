"""Train and score every run of docs/evidence.md. Resumable; 5 to 25 minutes a run on one core.

python -m benchmarks.evidence --data DATA --runs runs/evidence [--jobs N] [--set KEY=VALUE]
"""

import argparse
import json
import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.common import Figures
from robustsurg_deploy import Segmenter
from robustsurg_deploy.data.datasets import Dataset, open_dataset
from robustsurg_deploy.evaluation.corruptions import CORRUPTIONS
from robustsurg_deploy.evaluation.scoring import score, summarise
from robustsurg_deploy.support.files import write_json
from robustsurg_deploy.training.recipe import load_recipe
from robustsurg_deploy.training.train import train

HERE = Path(__file__).parent
RECIPE = HERE.parent / "training/evidence/segmentation.yaml"
METHODS = ("baseline", "robustsurg", "ibn", "robustnet", "snr")
WEAK = ["augmentation.jitter=0", "augmentation.hue=0", "augmentation.blur=0"]
# Source folder, study, seeds, settings.
STUDIES = [
    *(("cholecseg8k", method, 3, [f"model.method={method}"]) for method in METHODS[:2]),
    *(("cholecseg8k", method, 1, [f"model.method={method}"]) for method in METHODS[2:]),
    *(("polyp/kvasir", method, 1, [f"model.method={method}"]) for method in METHODS[:2]),
    ("cholecseg8k", "baseline no jitter", 1, ["model.method=baseline", *WEAK]),
    ("cholecseg8k", "robustsurg no jitter", 1, WEAK),
    ("cholecseg8k", "robustsurg heavy losses", 1, ["loss.whitening=1", "loss.causality=0.1"]),
    ("cholecseg8k", "robustsurg no stem", 1, ["model.norm_places=[layer1, layer2]"]),
]
# For each source: the column, its folder and split, and the class scored (None for the mean).
COLUMNS: dict[str, list[tuple[str, str, str | None, str | None]]] = {
    "cholecseg8k": [
        ("videos 17 and 52", "cholecseg8k", "val", None),
        ("endoscapes gallbladder", "endoscapes/val", None, "gallbladder"),
        ("endoscapes tool", "endoscapes/val", None, "tool"),
        ("endovis instrument", "endovis15", None, "instrument"),
        ("robustmis instrument", "robustmis/val", None, "instrument"),
    ],
    "polyp/kvasir": [
        ("kvasir val", "polyp/kvasir", "val", "polyp"),
        ("clinicdb", "polyp/clinicdb", None, "polyp"),
    ],
}


def spoilt_miou(segmenter: Segmenter, dataset: Dataset) -> float:
    """The mean over the corruptions: a sign of robustness that needs no other hospital."""
    thinned = replace(dataset, samples=dataset.samples[::4])
    spoilt = (score(segmenter, thinned, partial(c, strength=2 / 3)) for c in CORRUPTIONS.values())
    return float(np.mean([summarise(scores)["merged"]["miou"] for scores in spoilt]))


def run_one(data: Path, source: str, out: Path, overrides: list[str]) -> None:
    if (out / "scores.json").exists():
        return
    train(load_recipe(RECIPE, overrides), data / source, out)
    segmenter = Segmenter(out / "last.safetensors", "torch")  # so no scored set picks the epoch
    summaries = {}
    scores = {}
    for column, folder, split, name in COLUMNS[source]:
        if folder not in summaries:
            dataset = open_dataset(data / folder).subset(split)
            summaries[folder] = summarise(score(segmenter, dataset))
            if name is None:
                scores[f"{column}, spoilt"] = spoilt_miou(segmenter, dataset)
        summary = summaries[folder]
        scores[column] = summary["classes"][name]["iou"] if name else summary["merged"]["miou"]
    write_json(out / "scores.json", scores)


def folder_of(runs: Path, source: str, study: str, seed: int) -> Path:
    return runs / Path(source).name / study.replace(" ", "_") / f"seed{seed}"


def collect(runs: Path) -> Figures:
    """Each finished run's IoU in seed order, by source, study and column."""
    figures: Figures = {}
    for source, study, seeds, _ in STUDIES:
        paths = [folder_of(runs, source, study, seed) / "scores.json" for seed in range(seeds)]
        for scores in (json.loads(path.read_bytes()) for path in paths if path.exists()):
            for column, value in scores.items():
                row = figures.setdefault(source, {}).setdefault(study, {})
                row.setdefault(column, []).append(float(np.round(value, 2)))
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--runs", type=Path, required=True)
    parser.add_argument("--jobs", type=int, default=1, help="runs at once, for a large GPU")
    parser.add_argument("--set", action="append", default=[])
    options = parser.parse_args()
    with ProcessPoolExecutor(options.jobs, multiprocessing.get_context("spawn")) as pool:
        running = [
            pool.submit(
                run_one,
                options.data,
                source,
                folder_of(options.runs, source, study, seed),
                [*overrides, f"seed={seed}", *options.set],
            )
            for source, study, seeds, overrides in STUDIES
            for seed in range(seeds)
        ]
        for run in running:
            run.result()
            write_json(HERE / "results/evidence.json", collect(options.runs))


if __name__ == "__main__":
    main()
