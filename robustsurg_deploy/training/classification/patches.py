"""A centre's patches: their split, and their pixels."""

import random
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from robustsurg_deploy.data.patches import Patch, label_ids, open_patches
from robustsurg_deploy.data.splits import SPLIT_SEED
from robustsurg_deploy.description.model import ModelDescription
from robustsurg_deploy.scope.inputs import fit_to_input
from robustsurg_deploy.support.arrays import Image
from robustsurg_deploy.support.errors import InputError
from robustsurg_deploy.support.pictures import read_image
from robustsurg_deploy.training.recipe import ClassificationRecipe
from robustsurg_deploy.training.sampling import TrainingFrames

MAX_BYTES_IN_MEMORY = 2 << 30
SCORING_BATCH = 128


def as_images(pixels: Tensor) -> Tensor:
    """BxHxWx3 bytes to Bx3xHxW in 0..1."""
    return pixels.permute(0, 3, 1, 2) / 255


class PatchStore(TrainingFrames):
    """Each item is a patch's HxWx3 bytes and its class id. Small sets are read once."""

    def __init__(self, patches: Sequence[Patch], description: ModelDescription) -> None:
        self._patches = patches
        self._size = description.input_size
        self.labels = torch.tensor(label_ids(patches, description.class_names))
        self.weights = torch.ones(len(patches))
        self.is_in_memory = len(patches) * 3 * np.prod(self._size).item() < MAX_BYTES_IN_MEMORY
        self._pixels = self._read(range(len(patches))) if self.is_in_memory else None

    def __getitem__(self, index: int) -> tuple[Tensor, Tensor]:
        return self._pixels_of([index])[0], self.labels[index]

    def _pixels_of(self, indices: list[int]) -> Tensor:
        return self._read(indices) if self._pixels is None else self._pixels[indices]

    def _read(self, indices: Sequence[int]) -> Tensor:
        def read(index: int) -> Image:
            return fit_to_input(read_image(self._patches[index].image), self._size)

        with ThreadPoolExecutor() as pool:
            pictures = list(pool.map(read, indices))
        return torch.from_numpy(np.stack(pictures))

    @torch.no_grad()
    def probabilities(self, network: nn.Module) -> Tensor:
        device = next(network.parameters()).device
        answers = []
        for chunk in torch.arange(len(self)).split(SCORING_BATCH):
            images = as_images(self._pixels_of(chunk.tolist()).to(device))
            answers.append(network(images).logits.softmax(dim=1).cpu())
        return torch.cat(answers)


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
