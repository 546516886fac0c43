"""Random draws with one value for each image of a batch, made on the batch's device."""

import torch
import torch.nn.functional as F
from torch import Tensor


def uniform(images: Tensor, low: float, high: float, channels: int = 1) -> Tensor:
    """Bx`channels`x1x1."""
    return torch.empty(len(images), channels, 1, 1, device=images.device).uniform_(low, high)


def chance(images: Tensor, probability: float) -> Tensor:
    return uniform(images, 0, 1) < probability


def smooth_field(images: Tensor, cells: int) -> Tensor:
    """Bx1xHxW in 0..1, varying over about `cells` blobs a side."""
    coarse = torch.rand(len(images), 1, cells, cells, device=images.device)
    return F.interpolate(coarse, images.shape[-2:], mode="bilinear", align_corners=True)


def distance_from(images: Tensor, spread: float, stretch: Tensor | float = 1) -> Tensor:
    """Bx1xHxW distance from a random point within `spread` of the centre; a half side is 1."""
    height, width = images.shape[-2:]
    rows = torch.linspace(-1, 1, height, device=images.device)[:, None]
    columns = torch.linspace(-1, 1, width, device=images.device)
    down, across = (uniform(images, -spread, spread) for _ in range(2))
    return torch.hypot((rows - down) * stretch, columns - across)


def choose(images: Tensor, probability: float) -> Tensor:
    """The indices of some images, so that a change need be computed only for those."""
    return chance(images, probability).flatten().nonzero()[:, 0]
