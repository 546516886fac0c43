"""Losses for instruments' kinds, heads and offsets. Their targets are made after augmentation."""

import torch
import torch.nn.functional as F
from torch import Tensor

from robustsurg_deploy.data import parts
from robustsurg_deploy.models.heads import InstrumentMaps
from robustsurg_deploy.training.label_space import PART_SHIFT
from robustsurg_deploy.training.segmentation.losses import LossPoints

HEAD_WEIGHT = 3  # a head shows the kind better than a shaft does
SPREAD, SPREAD_LIMITS = 0.3, (0.03, 0.1)  # a peak's deviation: of the head's size; of the picture's
NEAR = 0.1  # an offset's error counts relative to its length plus this


def instrument_losses(
    maps: InstrumentMaps, labels: Tensor, may_be_instrument: Tensor, kind_weights: Tensor
) -> dict[str, Tensor]:
    """`labels` and `may_be_instrument` are BxHxW; `kind_weights` has one weight a kind."""
    cells = maps.heads.shape[-2:]
    points = LossPoints(labels, (2 * cells[0], 2 * cells[1]))
    part, is_candidate = points.labels >> PART_SHIFT, points.pick(may_be_instrument)
    is_numbered = is_candidate & (parts.number_of(part) > 0)
    is_head = is_numbered & parts.is_head(part)

    # Each instrument of each image gets an index of its own.
    image = torch.arange(len(labels), device=labels.device)[:, None, None].expand_as(part)
    keys, owner = torch.unique((image << 32) + (part >> 4) * is_numbered, return_inverse=True)

    def total(values: Tensor) -> Tensor:
        return torch.bincount(owner.flatten(), values.flatten().float(), len(keys))

    head_area = total(is_head)
    centres = torch.stack([total(axis * is_head) for axis in points.shares.unbind(3)], dim=1)
    centres /= head_area.clamp(min=1)[:, None]
    is_described = is_candidate & (part > 0)  # a mask's class may give a kind and no number
    balance = is_described * total(is_described).clamp(min=1).rsqrt()[owner]  # small ones count too

    kind = parts.kind_of(part) - 1
    weight = balance * (kind >= 0) * kind_weights[kind] * (1 + (HEAD_WEIGHT - 1) * is_head)
    surprise = F.cross_entropy(points.read(maps.kinds), kind.clamp(min=0), reduction="none")

    offsets = (centres[owner] - points.shares).permute(0, 3, 1, 2)
    error = (points.read(maps.offsets) - offsets).abs().sum(dim=1)
    error = error / (offsets.norm(dim=1) + NEAR)

    has_head = head_area > 0
    spreads = (SPREAD * (head_area / part[0].numel()).sqrt()).clamp(*SPREAD_LIMITS)
    heat = _peaks(points.shares, keys[has_head] >> 32, centres[has_head], spreads[has_head])
    # An instrument that nobody numbered may have its head anywhere on it.
    is_unknown = F.max_pool2d((is_candidate & ~is_numbered).float(), 5, 1, 2) > 0
    return {
        "kinds": _weighted_mean(surprise, weight),
        "heads": _focal_loss(points.read(maps.heads)[:, 0], heat, ~is_unknown),
        "offsets": _weighted_mean(error, balance * has_head[owner]),
    }


def _peaks(positions: Tensor, images: Tensor, centres: Tensor, spreads: Tensor) -> Tensor:
    """Bxhxw: the highest of each image's Gaussians, at Bxhxwx2 positions."""
    distances = (positions[images] - centres[:, None, None]).square().sum(dim=3)
    peaks = (-distances / (2 * spreads[:, None, None] ** 2)).exp()
    empty = positions.new_zeros(positions.shape[:3])
    return empty.scatter_reduce(0, images[:, None, None].expand_as(peaks), peaks, "amax")


def _focal_loss(logits: Tensor, target: Tensor, counted: Tensor) -> Tensor:
    """Cross-entropy that fades where the answer is already close, as it is on most tissue."""
    surprise = F.binary_cross_entropy_with_logits(logits, target, reduction="none")
    loss = surprise * (logits.sigmoid() - target).square() * counted
    return loss.sum() / (target * counted).sum().clamp(min=10)


def _weighted_mean(values: Tensor, weights: Tensor) -> Tensor:
    return (values * weights).sum() / weights.sum().clamp(min=10)
