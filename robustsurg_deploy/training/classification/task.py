"""Training a classifier on one source centre."""

from itertools import combinations
from pathlib import Path

import torch
import torch.nn.functional as F
from accelerate import Accelerator
from torch import Tensor, nn

from robustsurg_deploy.data.patches import Patch
from robustsurg_deploy.data.split_files import Split, marks_of
from robustsurg_deploy.description.classes import ClassInfo
from robustsurg_deploy.description.model import ModelDescription
from robustsurg_deploy.description.vocabulary import colours_for
from robustsurg_deploy.evaluation.metrics import classification_scores
from robustsurg_deploy.models.condisr import ClassificationNetwork, standardise
from robustsurg_deploy.models.pretrained import fetch_weights
from robustsurg_deploy.training.augment.views import three_views
from robustsurg_deploy.training.classification.patches import PatchStore, as_images, split_source
from robustsurg_deploy.training.fingerprint import fingerprint_of
from robustsurg_deploy.training.precision import autocast
from robustsurg_deploy.training.recipe import ClassificationRecipe

VIEWS = 3


def view_distance(projections: Tensor) -> Tensor:
    """Over the three pairs of views, the summed mean absolute difference."""
    return torch.stack(
        [F.l1_loss(*pair) for pair in combinations(projections.chunk(VIEWS), 2)]
    ).sum()


def reconstruction_loss(rebuilt: Tensor, views: Tensor) -> Tensor:
    """Each view's mean squared error, summed over the three."""
    target = F.interpolate(standardise(views), rebuilt.shape[-2:], mode="area")
    return VIEWS * F.mse_loss(rebuilt.float(), target)


def _split_record(sides: dict[str, list[Patch]], stored: Split | None) -> Split:
    """A patch's mark for each patient. A run of an earlier release keeps the names that it has."""
    patients = {side: {each.patient: each.image for each in sides[side]} for side in sides}
    if stored == {side: sorted(images) for side, images in patients.items()}:
        return stored
    return {side: marks_of(images.values()) for side, images in patients.items()}


class ClassificationTask:
    def __init__(
        self,
        recipe: ClassificationRecipe,
        data: Path,
        accelerator: Accelerator,
        stored_split: Split | None = None,
    ) -> None:
        self.recipe = recipe
        self.accelerator = accelerator
        training, held_out = split_source(recipe, data)
        self.split = _split_record({"train": training, "val": held_out}, stored_split)
        both = [*training, *held_out]
        self.fingerprint = fingerprint_of(
            (patch.image for patch in both), [patch.label for patch in both]
        )
        names = sorted({patch.label for patch in training})
        self.description = ModelDescription(
            name=recipe.name,
            task="classification",
            classes=tuple(
                ClassInfo(name=name, colour=colour)
                for name, colour in zip(names, colours_for(names), strict=True)
            ),
            input_size=recipe.input_size,
            framing=False,
            architecture=recipe.model,
            training_data=(f"{len(training)} patches of one centre",),
            licence=recipe.licence,
        )
        self.frames = PatchStore(training, self.description)
        self.held_out = PatchStore(held_out, self.description)
        self.network = ClassificationNetwork(
            self.description, fetch_weights(recipe.weights, "resnet18")
        )

    def start_epoch(self, epoch: int) -> None:
        """Nothing changes between epochs."""

    def losses(self, network: nn.Module, loaded: tuple[Tensor, Tensor]) -> dict[str, Tensor]:
        pixels, labels = loaded
        images = as_images(pixels)
        weight = self.recipe.loss
        views = VIEWS if self.recipe.three_views else 1
        if self.recipe.three_views:
            images = three_views(images)
            labels = labels.repeat(views)
        with autocast(self.recipe, self.accelerator):
            output = network(images)
        terms = {"cross_entropy": views * F.cross_entropy(output.logits, labels)}
        if output.structure is not None:
            terms["structure"] = weight.structure * view_distance(output.structure)
            terms["style"] = -weight.style * view_distance(output.style)
        if output.rebuilt is not None:
            terms["reconstruction"] = weight.reconstruction * reconstruction_loss(
                output.rebuilt, images
            )
        return terms

    def validate(self, network: nn.Module) -> dict[str, float]:
        probabilities = self.held_out.probabilities(network).numpy()
        scores = classification_scores(probabilities, self.held_out.labels.numpy())
        return {f"validation_{name}": value for name, value in scores.items() if value is not None}

    def describe(self, network: nn.Module) -> ModelDescription:
        return self.description

    def state_dict(self) -> dict[str, Tensor]:
        return {}

    def load_state_dict(self, state: dict[str, Tensor]) -> None:
        """The weights are all that it has."""
