"""The normalising blocks of DIFE: instance norm, and style normalisation and restitution."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

EPSILON = 1e-5


@dataclass
class Trace:
    """What a block computed on the way, for the losses and for `familiar`."""

    output: Tensor  # BxCxHxW: F+ or the normalised feature, which is what gets whitened
    mean: Tensor  # BxCx1x1, of the block's input
    deviation: Tensor
    normalised: Tensor | None = None  # N; SNR only
    discarded: Tensor | None = None  # F-; SNR only


def moments(features: Tensor) -> tuple[Tensor, Tensor]:
    """Per image and channel mean and deviation, in FP32 whatever the input's type."""
    mean = features.float().mean(dim=(2, 3), keepdim=True)
    centred = features - mean  # two passes are several times quicker than var_mean on a CPU
    return mean, torch.sqrt((centred * centred).mean(dim=(2, 3), keepdim=True) + EPSILON)


class InstanceNorm(nn.Module):
    def __init__(self, channels: int, affine: bool) -> None:
        super().__init__()
        self.gamma: Tensor
        self.beta: Tensor
        for name, start in ("gamma", 1.0), ("beta", 0.0):
            values = torch.full((1, channels, 1, 1), start)
            if affine:
                self.register_parameter(name, nn.Parameter(values))
            else:
                self.register_buffer(name, values, persistent=False)

    def scale_and_shift(self, mean: Tensor, deviation: Tensor) -> tuple[Tensor, Tensor]:
        """s and t such that the block's output is s F + t."""
        scale = self.gamma / deviation
        return scale, self.beta - scale * mean

    def forward(self, features: Tensor) -> Trace:
        mean, deviation = moments(features)
        scale, shift = self.scale_and_shift(mean, deviation)
        return Trace(torch.addcmul(shift, features, scale), mean, deviation)


class SNR(nn.Module):
    """Instance norm, then a channel gate that gives back the useful part of what it removed."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        hidden = max(channels // 16, 4)
        self.norm = InstanceNorm(channels, affine=True)
        self.squeeze = nn.Linear(channels, hidden)
        self.excite = nn.Linear(hidden, channels)

    def gate(self, residual_mean: Tensor) -> Tensor:
        hidden = F.relu(self.squeeze(residual_mean.flatten(1)))
        return torch.sigmoid(self.excite(hidden))[:, :, None, None]

    def scale_and_shift(self, mean: Tensor, deviation: Tensor) -> tuple[Tensor, Tensor]:
        """s and t such that F+ = s F + t. The mean of F - N is mean - beta."""
        kept = self.gate(mean - self.norm.beta)
        scale, shift = self.norm.scale_and_shift(mean, deviation)
        return kept + (1 - kept) * scale, (1 - kept) * shift

    def forward(self, features: Tensor) -> Trace:
        trace = self.norm(features)
        normalised = trace.output
        residual = features - normalised
        restored = self.gate(residual.mean(dim=(2, 3))) * residual
        return Trace(
            normalised + restored, trace.mean, trace.deviation, normalised, features - restored
        )
