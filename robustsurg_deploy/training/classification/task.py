"""Training a classifier on one source centre."""

import random
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from accelerate import Accelerator
from torch import Tensor, nn

from robustsurg_deploy.data.patches import Patch, label_ids, open_patches
from robustsurg_deploy.data.splits import SPLIT_SEED
from robustsurg_deploy.description.classes import ClassInfo
from robustsurg_deploy.description.model import ModelDescription
from robustsurg_deploy.description.vocabulary import colours_for
from robustsurg_deploy.evaluation.metrics import classification_scores
from robustsurg_deploy.models.condisr import ClassificationNetwork, standardise
from robustsurg_deploy.models.pretrained import fetch_weights
from robustsurg_deploy.scope.inputs import fit_to_input
from robustsurg_deploy.support.arrays import Size
from robustsurg_deploy.support.errors import InputError
from robustsurg_deploy.support.pictures import read_image
from robustsurg_deploy.training.augment.views import three_views
from robustsurg_deploy.training.precision import autocast
from robustsurg_deploy.training.recipe import ClassificationRecipe

MAX_BYTES_IN_MEMORY = 2 << 30
SCORING_BATCH = 128
VIEWS = 3


class PatchStore:
    """Small sets are read once; large ones batch by batch."""

    def __init__(
        self, patches: Sequence[Patch], description: ModelDescription, device: torch.device
    ) -> None:
        self._patches, self._size, self._device = patches, description.input_size, device
        self.labels = torch.tensor(label_ids(patches, description.class_names))
        is_small = len(patches) * 3 * np.prod(self._size) < MAX_BYTES_IN_MEMORY
        self._pixels = _read(patches, self._size).to(device) if is_small else None

    def images(self, indices: Tensor) -> Tensor:
        if self._pixels is None:
            pixels = _read([self._patches[index] for index in indices.tolist()], self._size)
        else:
            pixels = self._pixels[indices]
        return pixels.to(self._device).permute(0, 3, 1, 2) / 255

    @torch.no_grad()
    def probabilities(self, network: nn.Module) -> Tensor:
        chunks = torch.arange(len(self.labels)).split(SCORING_BATCH)
        return torch.cat(
            [network(self.images(chunk)).logits.softmax(dim=1) for chunk in chunks]
        ).cpu()


def _read(patches: Sequence[Patch], size: Size) -> Tensor:
    with ThreadPoolExecutor() as pool:
        pictures = pool.map(lambda patch: fit_to_input(read_image(patch.image), size), patches)
        return torch.from_numpy(np.stack(list(pictures)))


def split_source(recipe: ClassificationRecipe, data: Path) -> tuple[list[Patch], list[Patch]]:
    """The source centre's own split, or else one by patient."""
    centres = open_patches(data)
    name = recipe.centre or (next(iter(centres)) if len(centres) == 1 else None)
    if name not in centres:
        raise InputError(f"{data}: choose the source with --set centre=NAME: {', '.join(centres)}")
    patches = [patch for patch in centres[name] if patch.split != "test"]
    is_held_out = [patch.split == "val" for patch in patches]
    if patches and not any(is_held_out):
        patients = sorted({patch.patient for patch in patches})
        count = max(1, round(recipe.validation_share * len(patients)))
        chosen = set(random.Random(SPLIT_SEED).sample(patients, count))
        is_held_out = [patch.patient in chosen for patch in patches]
    training = [patch for patch, held in zip(patches, is_held_out, strict=True) if not held]
    if len({patch.label for patch in training}) < 2:
        raise InputError(f"{data}: centre {name} has under two classes left to train on")
    return training, [patch for patch, held in zip(patches, is_held_out, strict=True) if held]


def view_distance(projections: Tensor) -> Tensor:
    """Over the three pairs of views, the summed mean absolute difference."""
    return torch.stack(
        [F.l1_loss(*pair) for pair in combinations(projections.chunk(VIEWS), 2)]
    ).sum()


def reconstruction_loss(rebuilt: Tensor, views: Tensor) -> Tensor:
    """Each view's mean squared error, summed over the three."""
    target = F.interpolate(standardise(views), rebuilt.shape[-2:], mode="area")
    return VIEWS * F.mse_loss(rebuilt.float(), target)


class ClassificationTask:
    def __init__(self, recipe: ClassificationRecipe, data: Path, accelerator: Accelerator) -> None:
        self.recipe, self.accelerator = recipe, accelerator
        self.state: dict[str, Tensor] = {}
        training, held_out = split_source(recipe, data)
        self.split = {
            name: sorted({patch.patient for patch in patches})
            for name, patches in [("train", training), ("val", held_out)]
        }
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
            training_data=(f"{data.resolve().name}, centre {training[0].centre}",),
            licence=recipe.licence,
        )
        self.frame_count = len(training)
        self.patches = PatchStore(training, self.description, accelerator.device)
        self.held_out = PatchStore(held_out, self.description, accelerator.device)
        self.network = ClassificationNetwork(
            self.description, fetch_weights(recipe.weights, "resnet18")
        )

    def start_epoch(self, epoch: int) -> None:
        """Nothing changes between epochs."""

    def losses(self, network: nn.Module) -> dict[str, Tensor]:
        indices = torch.randint(self.frame_count, (self.recipe.schedule.batch_size,))
        images, weight = self.patches.images(indices), self.recipe.loss
        labels = self.patches.labels[indices].to(images.device)
        views = VIEWS if self.recipe.three_views else 1
        if self.recipe.three_views:
            images, labels = three_views(images), labels.repeat(views)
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
