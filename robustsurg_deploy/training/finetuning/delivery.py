"""From a run's last weights to the checkpoint and the model file that the user gets."""

from collections.abc import Collection, Sequence
from pathlib import Path

from robustsurg_deploy.backends.comparison import VerificationError
from robustsurg_deploy.description.classes import ClassInfo
from robustsurg_deploy.description.model import ModelDescription, Precision
from robustsurg_deploy.description.vocabulary import same_name
from robustsurg_deploy.export.model_file import export_model
from robustsurg_deploy.models.checkpoint import load_segmenter, save_checkpoint
from robustsurg_deploy.support.console import print_status
from robustsurg_deploy.training.finetuning.views import carried_probe

CHECKPOINT = "last.safetensors"
PRECISIONS: tuple[Precision, ...] = ("int8", "fp32")  # FP16 would be no quicker on a CPU


def model_file_in(folder: Path) -> Path | None:
    return next(filter(Path.exists, (folder / f"model.{each}.onnx" for each in PRECISIONS)), None)


def export(folder: Path, data: Path, classes: str | None) -> Path:
    """The folder's checkpoint in INT8, or in FP32 if that is not faithful."""

    def write(precision: Precision) -> Path:
        path = folder / f"model.{precision}.onnx"
        agreement = export_model(folder / CHECKPOINT, path, precision, None, data, classes)
        print_status(f"{path} agrees with its checkpoint on {agreement.percent:.1f}% of pixels")
        return path

    try:
        return write("int8")
    except VerificationError as error:
        print_status(f"Writing the slower FP32 model file, because {error}")
        return write("fp32")


def write_checkpoint(
    trained: Path,
    start: Path,
    earlier: ModelDescription,
    judged: Collection[str],
    frames: Sequence[Path],
    out: Path,
    half: bool,
) -> None:
    """With what still holds of the start's fits, and no score of training frames.

    `earlier` describes the weights that `trained` went on from, and `judged` names the classes
    that held-out frames have scored in them. `frames` are the pictures that it trained on.
    """
    network, description = load_segmenter(trained)
    first_network, first = load_segmenter(start)
    sees_alike = (description.input_size, description.framing) == (first.input_size, first.framing)
    description = description.changed(
        classes=tuple(_settled(info, earlier, judged) for info in description.classes),
        scores={},
        views=carried_probe(first_network, network, first, frames) if sees_alike else None,
        naming=first.naming,
    )
    save_checkpoint(out, network, description, half)


def _settled(info: ClassInfo, earlier: ModelDescription, judged: Collection[str]) -> ClassInfo:
    """A class that no held-out frame showed is drawn if the model fits its training frames."""
    was_validated = any(each.validated for each in earlier.classes if each.name == info.name)
    was_judged = info.name in earlier.class_names and any(same_name(info.name, n) for n in judged)
    return info.model_copy(
        update={"validated": was_validated or (info.validated and not was_judged)}
    )


def limits_of(
    model: ModelDescription, start: ModelDescription, taught: Collection[str]
) -> list[str]:
    """A sentence for each thing that the user might expect of the model, and that it lacks."""
    limits = []
    if start.views and not model.views:
        limits.append(
            "The starting model's probe for views could not be carried over. This model cannot "
            "tell when the scope is outside the body, so it paints and measures every frame. "
            "robustsurg-share and all cleaning ask the bundled model instead."
        )
    hidden = [
        info.name
        for info in model.classes
        if not info.validated and any(same_name(info.name, name) for name in taught)
    ]
    if hidden:
        limits.append(
            f"It scores too poorly on {', '.join(hidden)}, which it draws only with --classes all."
        )
    if model.learnt_kinds:
        limits.append("Its name_confidence keeps the starting model's calibration.")
    return limits
