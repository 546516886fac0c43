"""Fine-tune, export, and compare the new model with the one that it started from."""

from collections.abc import Sequence
from pathlib import Path

from robustsurg_deploy.backends.model_file import read_description
from robustsurg_deploy.data.datasets import open_dataset
from robustsurg_deploy.data.splits import with_stored_split
from robustsurg_deploy.description.model import Precision
from robustsurg_deploy.evaluation.selection import training_videos
from robustsurg_deploy.export.model_file import export_model
from robustsurg_deploy.export.verification import VerificationError
from robustsurg_deploy.runtime.segmenter import Segmenter
from robustsurg_deploy.support.console import print_result, print_status, print_table
from robustsurg_deploy.support.errors import InputError
from robustsurg_deploy.support.files import replacing, write_json
from robustsurg_deploy.training.finetuning.comparison import compare
from robustsurg_deploy.training.finetuning.page import comparison_page
from robustsurg_deploy.training.recipe import SegmentationRecipe, load_recipe
from robustsurg_deploy.training.run_folder import RunFolder
from robustsurg_deploy.training.train import train
from robustsurg_deploy.weights import is_checkpoint, resolve_model

RECIPE = Path(__file__).with_name("settings.yaml")
RESULTS_VERSION = 1


def finetuning_recipe(overrides: Sequence[str]) -> SegmentationRecipe:
    recipe = load_recipe(RECIPE, overrides)
    if not (isinstance(recipe, SegmentationRecipe) and recipe.start_from):
        raise InputError("finetune needs a segmentation model to start from")
    path = resolve_model(recipe.start_from, checkpoint=True)
    if not is_checkpoint(path):
        raise InputError(f"{path}: is not a checkpoint; start from a .safetensors file")
    start = read_description(path)
    sized = load_recipe(RECIPE, overrides, input_size=start.input_size, framing=start.framing)
    assert isinstance(sized, SegmentationRecipe)
    return sized


def _export(recipe: SegmentationRecipe, data: Path, out: Path) -> Path:
    """In INT8, or in FP32 if that is not faithful. FP16 would be no quicker on a CPU."""
    checkpoint = RunFolder(out, recipe).last

    def export(precision: Precision) -> Path:
        path = out / f"model.{precision}.onnx"
        agreement = export_model(checkpoint, path, precision, None, data, recipe.data.classes)
        print_status(
            f"{path.name} agrees with the checkpoint on {agreement.percent:.1f}% of pixels"
        )
        return path

    try:
        return export("int8")
    except VerificationError as error:
        print_status(f"Writing the slower FP32 model file, because {error}")
        return export("fp32")


def finetune(recipe: SegmentationRecipe, data: Path, out: Path) -> Path:
    """Returns the model file, of the last weights so that held-out videos choose nothing."""
    assert recipe.start_from is not None
    train(recipe, data, out)
    model_file = _export(recipe, data, out)

    dataset = open_dataset(data, recipe.data.classes)
    held_out = (with_stored_split(dataset, out) or dataset).subset("val")
    before, after = Segmenter(recipe.start_from), Segmenter(model_file)
    comparison = compare(
        before, after, held_out, bool(training_videos(recipe.start_from, before, held_out))
    )
    write_json(out / "comparison.json", {"format_version": RESULTS_VERSION} | comparison.summary())
    with replacing(out / "report.html") as scratch:
        scratch.write_text(comparison_page(comparison, before, after, held_out), "utf-8")
    print_table("IoU on the held-out videos, %", ["class", "before", "after"], comparison.rows)
    print_result(f"{comparison.verdict}\nPictures: {out / 'report.html'}")
    return model_file
