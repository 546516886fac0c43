"""The recipe that suits a start and the user's classes."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from robustsurg_deploy.backends.model_file import read_description
from robustsurg_deploy.data.labels import LabelSet
from robustsurg_deploy.description.model import ModelDescription
from robustsurg_deploy.description.vocabulary import Role, sounds_like_an_instrument
from robustsurg_deploy.support.console import print_status
from robustsurg_deploy.support.errors import InputError
from robustsurg_deploy.training.recipe import SegmentationRecipe, load_recipe
from robustsurg_deploy.training.segmentation.start import with_new_classes
from robustsurg_deploy.weights import is_checkpoint, resolve_model

PLAIN, HEAD, WITH_FOOTAGE = (
    Path(__file__).with_name(f"{name}.yaml") for name in ("settings", "head", "footage")
)


def finetuning_recipe(overrides: Sequence[str], has_footage: bool = False) -> SegmentationRecipe:
    recipe = load_recipe(PLAIN, overrides)
    if not (isinstance(recipe, SegmentationRecipe) and recipe.start_from):
        raise InputError("finetune needs a segmentation model to start from")
    start = read_description(start_of(recipe))
    file = HEAD if start.has_frozen_backbone else WITH_FOOTAGE if has_footage else PLAIN
    sized = load_recipe(file, overrides, input_size=start.input_size, framing=start.framing)
    assert isinstance(sized, SegmentationRecipe)
    return sized


def start_of(recipe: SegmentationRecipe) -> Path:
    assert recipe.start_from is not None
    path = resolve_model(recipe.start_from, checkpoint=True)
    if not is_checkpoint(path):
        raise InputError(f"{path}: is not a checkpoint; start from a .safetensors file")
    return path


def changed(recipe: SegmentationRecipe, **changes: Any) -> SegmentationRecipe:
    """A dictionary changes just those settings of its section."""
    update = {
        key: getattr(recipe, key).model_copy(update=value) if isinstance(value, dict) else value
        for key, value in changes.items()
    }
    return recipe.model_copy(update=update)


def roles_of_new_classes(labels: LabelSet, start: ModelDescription) -> dict[str, Role]:
    """Those that a name suggests where none is stated. It says what each class is taken for."""
    guessed: dict[str, Role] = {}
    for name, role in list(with_new_classes(start, labels, ()).items())[len(start.classes) :]:
        if labels.classes[name].role or role != "anatomy":
            print_status(f"The new class '{name}' has the role {role}.")
        elif sounds_like_an_instrument(name):
            guessed[name] = "instrument"
            print_status(
                f"The new class '{name}' is taken for an instrument, to be named and tracked. "
                f'If it is not one, pass --anatomy "{name}".'
            )
        else:
            print_status(
                f"The new class '{name}' is taken for anatomy. "
                f'If it is an instrument, pass --instrument "{name}".'
            )
    return guessed
