"""Where each pixel of a changed scene came from, so that a stored answer can follow it there."""

import torch
from torch import Tensor

from robustsurg_deploy.training.label_space import ORIGIN_SHIFT

SIDE = 256  # an origin is a frame of the batch, and a row and a column out of this many
DRAWN = -1  # the origin of what no frame holds


def marked(labels: Tensor) -> Tensor:
    """BxHxW labels that carry their own position, through any augmentation."""
    count, height, width = labels.shape
    frames = torch.arange(count, device=labels.device)[:, None, None]
    rows = torch.arange(height, device=labels.device)[:, None] * SIDE // height
    columns = torch.arange(width, device=labels.device) * SIDE // width
    origins = (frames * SIDE + rows) * SIDE + columns
    return labels + ((origins - DRAWN) << ORIGIN_SHIFT)


def unmarked(labels: Tensor) -> tuple[Tensor, Tensor]:
    """The labels, and their origins."""
    return labels & ((1 << ORIGIN_SHIFT) - 1), (labels >> ORIGIN_SHIFT) + DRAWN


def values_at(maps: Tensor, origins: Tensor) -> Tensor:
    """From BxhxwxC maps of the unchanged frames. A drawn pixel gets an arbitrary value."""
    origins = origins.clamp(min=0)
    frames = origins // (SIDE * SIDE)
    rows = origins // SIDE % SIDE * maps.shape[1] // SIDE
    columns = origins % SIDE * maps.shape[2] // SIDE
    return maps[frames, rows, columns]
