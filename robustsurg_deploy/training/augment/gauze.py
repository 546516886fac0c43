"""Draw made-up gauze, which a model otherwise takes for a specimen bag or a white shaft."""

import math

import torch
from torch import Tensor

from robustsurg_deploy.training.augment.photometric import grey, stained
from robustsurg_deploy.training.augment.randomness import distance_from, smooth_field, uniform


def draw_gauze(images: Tensor) -> tuple[Tensor, Tensor]:
    """One crumpled swab for each image: its colours, and its Bx1xHxW opacity."""
    reach = distance_from(images, 0.8) + 0.6 * smooth_field(images, 6)
    opacity = (30 * (uniform(images, 0.45, 1.2) - reach)).clamp(0, 1)
    folds = smooth_field(images, 9)
    creases = 1 - uniform(images, 0, 0.4) * (1 - 8 * (folds - 0.5).abs()).clamp(min=0)
    light = (uniform(images, 1.3, 4.5) * grey(images).mean(dim=(2, 3), keepdim=True)).clamp(
        0.3, 1.5
    )
    cloth = light * (0.7 + 0.5 * folds) * creases * _weave(images, folds)
    stain = (2 * smooth_field(images, 4) - uniform(images, 0.3, 1.8)).clamp(0, 1)
    return stained(cloth * uniform(images, 0.93, 1.07, 3), stain).clamp(0, 1), opacity


def _weave(images: Tensor, folds: Tensor) -> Tensor:
    """A factor that darkens the holes between the threads, which follow the folds."""
    height, width = images.shape[-2:]
    down = torch.arange(height, device=images.device)[:, None] + 25 * folds
    right = torch.arange(width, device=images.device) + 25 * smooth_field(images, 7)
    angle, step = uniform(images, 0, math.pi), 2 * math.pi / uniform(images, 2.5, 7)
    warp = (step * (right * angle.cos() + down * angle.sin())).sin()
    weft = (step * (down * angle.cos() - right * angle.sin())).sin()
    holes = (warp + 1) * (weft + 1) / 4
    return 1 - uniform(images, 0.15, 0.75) * holes * (0.3 + smooth_field(images, 50)).clamp(max=1)
