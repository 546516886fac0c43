"""What each kind of lesson from `large`, and narrower blocks, do to a short run of `lite`.

It needs the start that training/lite/README.md sets up, and keeps its runs in runs/distillation.
"""

from pathlib import Path

from benchmarks.accuracy import measure_model
from benchmarks.common import Figures
from robustsurg_deploy.export.model_file import export_model
from robustsurg_deploy.training.recipe import load_recipe
from robustsurg_deploy.training.train import train

RECIPE = Path("training/lite/taught.yaml")
RUNS = Path("runs/distillation")
SHORT = [
    "compile=false",
    "fit_familiarity=false",
    "schedule={epochs: 1, steps_per_epoch: 250, decay_reach: 1, warmup_steps: 20}",
    "schedule.learning_rate=0.0007",
]
FULL_WIDTH = "model.lite_inner_widths=[64, 128, 256, 512]"
ARMS = {
    "labels": [FULL_WIDTH, "loss={distillation: 0, features: 0}"],
    "soft scores": [FULL_WIDTH, "loss.features=0"],
    "soft scores and features": [FULL_WIDTH],
    "the same, narrowed": [],
}


def measure_arm(data: Path, arm: str) -> Figures:
    out = RUNS / arm
    checkpoint = train(load_recipe(RECIPE, [*SHORT, *ARMS[arm]]), data / "cholecseg8k", out)
    export_model(checkpoint, out / "model.onnx")
    return measure_model(data, str(out / "model.onnx"))


def measure(data: Path) -> Figures:
    return {arm: measure_arm(data, arm) for arm in ARMS}
