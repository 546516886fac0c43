"""Keep what the starting model knew, wherever the new labels say nothing of it."""

import torch
import torch.nn.functional as F
from torch import Tensor

from robustsurg_deploy.models.heads import InstrumentMaps
from robustsurg_deploy.training.segmentation.losses import EXCLUDED, distillation_loss


def within_sets(logits: Tensor, former: Tensor, allowed: Tensor) -> Tensor:
    """Where a label allows several classes, the choice among them should stay as it was."""
    known = former.shape[1]  # new classes come last
    is_open = allowed[:, :known]
    is_choice = is_open.sum(dim=1, keepdim=True) > 1
    ours, theirs = (
        each.masked_fill(~is_open, EXCLUDED) * is_choice for each in (logits[:, :known], former)
    )
    return distillation_loss(ours, theirs)


def of_instruments(
    maps: InstrumentMaps, former: InstrumentMaps, where: Tensor, has_kind: Tensor
) -> Tensor:
    """`where` and `has_kind` are BxHxW: the instruments, and those whose kind is labelled."""
    on, named = (
        F.adaptive_avg_pool2d(each[:, None].float(), (maps.heads.shape[2], maps.heads.shape[3]))
        for each in (where, has_kind)
    )
    kinds = F.kl_div(maps.kinds.log_softmax(dim=1), former.kinds.softmax(dim=1), reduction="none")
    offsets = 2 * (maps.offsets - former.offsets).abs()
    on_instruments = (
        (kinds * (on - named).clamp(min=0)).sum() + (offsets * on).sum()
    ) / on.sum().clamp(min=1)
    heat = former.heads.sigmoid()
    heads = torch.square(maps.heads.sigmoid() - heat).sum() / heat.sum().clamp(min=10)
    return on_instruments + 4 * heads
