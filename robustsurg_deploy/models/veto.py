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
OPEN = 10.0  # the vote until it is fitted


class OrganVeto(nn.Module):
    def __init__(
        self, is_vetoed: Tensor, is_unnamed: Tensor, threshold: float, channels: int | None = None
    ) -> None:
        """With `channels`, it has its own vote on a scene's features."""
        super().__init__()
        self.threshold = threshold
        self.vote = nn.Conv2d(channels, 1, 1).requires_grad_(False) if channels else None
        if channels:
            self.set_vote(torch.zeros(channels), OPEN)
        self.is_vetoed: Tensor
        self.is_unnamed: Tensor
        for name, flags in ("is_vetoed", is_vetoed), ("is_unnamed", is_unnamed):
            self.register_buffer(name, flags.float().view(1, -1, 1, 1), persistent=False)

    def set_vote(self, weights: Tensor, bias: float) -> None:
        assert self.vote is not None and self.vote.bias is not None
        self.vote.weight.copy_(weights.view_as(self.vote.weight))
        self.vote.bias.fill_(bias)

    def forward(self, logits: Tensor, presence: Tensor, scene: Tensor | None = None) -> Tensor:
        """Below the threshold, the best of the organs hands its logit to the unnamed class."""

        def best(values: Tensor) -> Tensor:
            return (values + NEVER * (1 - self.is_vetoed)).amax(dim=1, keepdim=True)

        vote = self.vote(scene).float() if self.vote else best(presence)
        lead = STEEPNESS * (vote - self.threshold)
        lowered = logits - self.is_vetoed * F.softplus(-lead).clamp(max=MAX_PENALTY)
        handed = best(logits) + (NEVER * (1 - self.is_unnamed) - F.softplus(lead))
        return torch.maximum(lowered, handed)


def build_veto(description: ModelDescription, scene_channels: int) -> OrganVeto | None:
    """None if the model has no veto, or no longer has the classes for it."""
    assert isinstance(description.architecture, SegmentationArchitecture)
    if not (veto := description.architecture.veto):
        return None
    is_vetoed = torch.tensor([name in veto.classes for name in description.class_names])
    is_unnamed = torch.tensor([role == "background" for role in description.roles])
    if not (is_vetoed.any() and is_unnamed.any()):
        return None
    channels = scene_channels if veto.own_vote else None
    return OrganVeto(is_vetoed, is_unnamed, veto.threshold, channels)
