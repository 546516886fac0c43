"""Where each pixel of a changed scene came from, so that a stored answer can follow it there."""

import torch
from torch import Tensor

from robustsurg_deploy.training.label_space import ORIGIN_SHIFT

BITS = 8
SIDE = 1 << BITS  # an origin is a frame of the batch, and a row and a column out of this many
DRAWN = -1  # the origin of what no frame holds


def marked(labels: Tensor) -> Tensor:
    """BxHxW labels that carry their own position, through any augmentation."""
    count, height, width = labels.shape
    frames = torch.arange(count, device=labels.device)[:, None, None]
    rows = torch.arange(height, device=labels.device)[:, None] * SIDE // height
    columns = torch.arange(width, device=labels.device) * SIDE // width
    row_origins = (frames * SIDE + rows) * SIDE - DRAWN
    return (labels + (row_origins << ORIGIN_SHIFT)).add_(columns << ORIGIN_SHIFT)


def unmarked(labels: Tensor) -> tuple[Tensor, Tensor]:
    """The labels, and their origins."""
    return labels & ((1 << ORIGIN_SHIFT) - 1), (labels >> ORIGIN_SHIFT) + DRAWN


def values_at(maps: Tensor, origins: Tensor) -> Tensor:
    """From BxhxwxC maps of the unchanged frames. A drawn pixel gets an arbitrary value."""
    origins = origins.clamp(min=0)
    frames, rows, columns = origins >> 2 * BITS, (origins >> BITS) % SIDE, origins % SIDE
    return maps[frames, rows * maps.shape[1] >> BITS, columns * maps.shape[2] >> BITS]
