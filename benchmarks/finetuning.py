"""Do 40 frames teach a model colorectal instruments, and do picked ones beat random ones?

    python -m benchmarks.finetuning DATA START runs/finetuning

START is release 0.1.0's checkpoint, which never saw such surgery; training/lite/README.md says
how to get it. The published masks stand in for a person's corrections. It resumes.
"""

import csv
import json
import random
import shutil
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.common import Figures
from robustsurg_deploy import Segmenter
from robustsurg_deploy.backends.hardware import cpu_name
from robustsurg_deploy.data.datasets import Sample, open_dataset
from robustsurg_deploy.evaluation.scoring import score, summarise
from robustsurg_deploy.export.model_file import export_model
from robustsurg_deploy.labelling.run import prepare_for_labelling
from robustsurg_deploy.support.files import find_files, write_json
from robustsurg_deploy.support.pictures import IMAGE_SUFFIXES
from robustsurg_deploy.training.finetuning.run import finetune, finetuning_recipe

FRAMES = 40
SEEDS = 3
RESULTS = Path(__file__).parent / "results/finetuning.json"


def scores(model: Path, data: Path) -> Figures:
    colorectal, original = (
        summarise(score(Segmenter(model), open_dataset(data / name).subset("val")))
        for name in ("robustmis", "cholecseg8k")
    )
    return {
        "robustmis instrument": round(colorectal["classes"]["instrument"]["iou"], 1),
        "videos 17 and 52": round(original["merged"]["miou"], 1),
    }


def picked(images: Path, model: Path) -> list[Path]:
    with tempfile.TemporaryDirectory() as out:
        rows = prepare_for_labelling([str(images)], FRAMES, "coco", Path(out), Segmenter(model))
        paths = {tag: find_files(folder, IMAGE_SUFFIXES) for folder, tag, _ in rows}
        with Path(out, "frames.csv").open() as file:
            return [paths[row["recording"]][int(row["index"])] for row in csv.DictReader(file)]


def tune_on(samples: list[Sample], data: Path, start: Path, seed: int, out: Path) -> Figures:
    for sample in samples:
        for folder, file in ("images", sample.image), ("masks", sample.mask):
            video = out / "robustmis" / folder / sample.image.parent.name
            video.mkdir(parents=True, exist_ok=True)
            shutil.copy(str(file), video)
    recipe = finetuning_recipe([f"start_from={start}", f"seed={seed}", "data.classes=robustmis"])
    began = time.process_time()
    model = finetune(recipe, out / "robustmis", out / "run")
    core_minutes = round((time.process_time() - began) / 60, 1)
    return scores(model, data) | {"core_minutes": core_minutes, "cpu": cpu_name()}


def main(data: Path, start: Path, runs: Path) -> None:
    if not (before := runs / "start.onnx").exists():
        export_model(start, before, "int8", calibrate=data / "cholecseg8k")
    pool = {each.image.resolve(): each for each in open_dataset(data / "robustmis/train").samples}
    chosen = picked(data / "robustmis/train/images", before)
    trials = [("all", 0, sorted(pool))]  # shows whether the number of frames is the limit
    for seed in range(SEEDS):
        drawn = random.Random(seed).sample(sorted(pool), FRAMES)
        trials += [("picked", seed, chosen), ("random", seed, drawn)]
    figures: Figures = {"before": scores(before, data)}
    for name, seed, paths in trials:
        if not (kept := runs / f"{name}{seed}" / "scores.json").exists():
            write_json(kept, tune_on([pool[p] for p in paths], data, start, seed, kept.parent))
        figures.setdefault(name, []).append(json.loads(kept.read_bytes()))
        write_json(RESULTS, figures)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
