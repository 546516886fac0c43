"""Export a trained model to INT8, calibrated on all its sets, and put both files into the package.

python training/lite/bundle.py DATA training/lite/lite.yaml runs/lite/last.safetensors
"""

import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from robustsurg_deploy.export.frames import MAX_REAL_FRAMES
from robustsurg_deploy.export.model_file import export_model
from robustsurg_deploy.support.arrays import evenly_chosen
from robustsurg_deploy.training.recipe import SegmentationRecipe, load_recipe
from robustsurg_deploy.training.segmentation.plan import plan_run
from robustsurg_deploy.weights import FOLDER


def calibration_frames(recipe: SegmentationRecipe, data: Path) -> list[Path]:
    """Training frames of each set, by its share of a batch."""
    chosen = []
    for source in plan_run(recipe, data / "cholecseg8k").sources:
        if source.is_familiar:
            samples = evenly_chosen(source.samples, max(1, round(source.share * MAX_REAL_FRAMES)))
            chosen += [sample.image for sample in samples]
    return chosen


if __name__ == "__main__":
    data, recipe_file, checkpoint = map(Path, sys.argv[1:])
    recipe = load_recipe(recipe_file)
    assert isinstance(recipe, SegmentationRecipe)
    with TemporaryDirectory() as folder:
        for number, frame in enumerate(calibration_frames(recipe, data)):
            shutil.copyfile(frame, Path(folder, f"{number}{frame.suffix}"))
        model_file = FOLDER / f"{recipe.name}.int8.onnx"
        print(export_model(checkpoint, model_file, "int8", calibrate=Path(folder)))
    shutil.copyfile(checkpoint, FOLDER / f"{recipe.name}.safetensors")
