"""MixStyle, DSU and CSU: in training, give a feature other channel means and deviations."""

import torch
from torch import Tensor, nn
from torch.distributions import Beta

from robustsurg_deploy.description.architecture import StyleMixing
from robustsurg_deploy.models.dife import moments

PROBABILITY = 0.5


def _beta(concentration: float, like: Tensor) -> Tensor:
    return Beta(concentration, concentration).sample([len(like), 1]).to(like.device)


def mixstyle(mean: Tensor, deviation: Tensor) -> list[Tensor]:
    """A blend with another image's. All three take and give BxC statistics."""
    partner, share = torch.randperm(len(mean), device=mean.device), _beta(0.1, mean)
    return [torch.lerp(each, each[partner], share).detach() for each in (mean, deviation)]


def dsu(mean: Tensor, deviation: Tensor) -> list[Tensor]:
    """Independent noise, as large as each channel's spread over the batch."""
    return [
        each + torch.randn_like(each) * (each.var(dim=0, correction=0) + 1e-6).sqrt()
        for each in (mean, deviation)
    ]


def csu(mean: Tensor, deviation: Tensor) -> list[Tensor]:
    """Noise with the batch's covariance.

    A random combination of the centred rows has exactly that, with no matrix square root.
    """
    count, strength = len(mean), _beta(0.3, mean)
    return [
        each
        + strength
        * torch.randn(count, count, device=each.device)
        @ (each - each.mean(dim=0))
        / count**0.5
        for each in (mean, deviation)
    ]


class StyleMixer(nn.Module):
    def __init__(self, kind: StyleMixing) -> None:
        super().__init__()
        self.kind = kind

    def forward(self, features: Tensor) -> Tensor:
        if not self.training or torch.rand(()) >= PROBABILITY:
            return features
        mean, deviation = moments(features)
        if self.kind == "mixstyle":
            mean, deviation = mean.detach(), deviation.detach()
        restyle = {"mixstyle": mixstyle, "dsu": dsu, "csu": csu}[self.kind]
        new_mean, new_deviation = restyle(mean.flatten(1), deviation.flatten(1))
        normalised = (features - mean) / deviation
        return normalised * new_deviation[..., None, None] + new_mean[..., None, None]
