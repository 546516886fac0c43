"""Unname the organs of one region of the body wherever the picture may show another region.

On training frames the presence gate is nearly always right, so training never makes it strict.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from robustsurg_deploy.description.architecture import SegmentationArchitecture
from robustsurg_deploy.description.model import ModelDescription

STEEPNESS = 2
MAX_PENALTY = 4  # smoothing over time would be slow to forget more
NEVER = -1e4


class OrganVeto(nn.Module):
    def __init__(self, is_vetoed: Tensor, is_unnamed: Tensor, threshold: float) -> None:
        super().__init__()
        self.threshold = threshold
        self.is_vetoed: Tensor
        self.is_unnamed: Tensor
        for name, flags in ("is_vetoed", is_vetoed), ("is_unnamed", is_unnamed):
            self.register_buffer(name, flags.float().view(1, -1, 1, 1), persistent=False)

    def forward(self, logits: Tensor, presence: Tensor) -> Tensor:
        """Below the threshold, the best of the organs hands its logit to the unnamed class."""

        def best(values: Tensor) -> Tensor:
            return (values + NEVER * (1 - self.is_vetoed)).amax(dim=1, keepdim=True)

        lead = STEEPNESS * (best(presence) - self.threshold)
        lowered = logits - self.is_vetoed * F.softplus(-lead).clamp(max=MAX_PENALTY)
        handed = best(logits) + (NEVER * (1 - self.is_unnamed) - F.softplus(lead))
        return torch.maximum(lowered, handed)


def build_veto(description: ModelDescription) -> OrganVeto | None:
    """None if the model has no veto, or no longer has the classes for it."""
    assert isinstance(description.architecture, SegmentationArchitecture)
    if not (veto := description.architecture.veto):
        return None
    is_vetoed = torch.tensor([name in veto.classes for name in description.class_names])
    is_unnamed = torch.tensor([role == "background" for role in description.roles])
    has_classes = is_vetoed.any() and is_unnamed.any()
    return OrganVeto(is_vetoed, is_unnamed, veto.threshold) if has_classes else None
