"""What each kind of lesson from `large` does to a short run of the small network, at `tiny`'s size.

Each run goes on from the bundled `tiny`, and is kept in runs/distillation.
"""

import json
from pathlib import Path

from benchmarks.accuracy import measure_model
from benchmarks.common import Figures
from robustsurg_deploy.export.model_file import export_model
from robustsurg_deploy.support.files import write_json
from robustsurg_deploy.training.recipe import load_recipe
from robustsurg_deploy.training.train import train

RECIPE = Path("training/lite/taught.yaml")
RUNS = Path("runs/distillation")
SHORT = [
    "start_from=tiny",
    "input_size=[160, 224]",
    "augmentation.small_steps=0",
    "fit_familiarity=false",
    "schedule={epochs: 1, steps_per_epoch: 400, decay_reach: 1, warmup_steps: 20}",
    "schedule.learning_rate=0.0007",
]
ARMS = {
    "labels": ["teacher=null", "loss={distillation: 0, features: 0}"],
    "soft scores": ["loss.features=0"],
    "soft scores and features": [],
}


def measure_arm(data: Path, arm: str) -> Figures:
    out = RUNS / arm
    if not (kept := out / "figures.json").exists():
        checkpoint = train(load_recipe(RECIPE, [*SHORT, *ARMS[arm]]), data / "cholecseg8k", out)
        export_model(checkpoint, out / "model.onnx")
        write_json(kept, measure_model(data, str(out / "model.onnx")))
    return dict(json.loads(kept.read_bytes()))


def measure(data: Path) -> Figures:
    return {arm: measure_arm(data, arm) for arm in ARMS}
