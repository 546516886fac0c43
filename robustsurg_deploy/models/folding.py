"""The inference form of a network: no training parts, no batch norms, DIFE as s F + t."""

import copy
from itertools import pairwise
from typing import Literal

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval
from torch.utils.flop_counter import FlopCounterMode

from robustsurg_deploy.models.checkpoint import Network
from robustsurg_deploy.models.dife import EPSILON, SNR, InstanceNorm, Trace
from robustsurg_deploy.models.encoder import Stage
from robustsurg_deploy.models.heads import spatial_mean
from robustsurg_deploy.support.arrays import Size

# How the deviation is taken. The results are equal; engines differ in which is quickest.
DifeForm = Literal["square", "norm", "centred"]
DEFAULT_FORM: DifeForm = "norm"  # the quickest on OpenVINO and onnxruntime


class FoldedBlock(nn.Module):
    """One statistics pass in FP32 and one multiply-add."""

    def __init__(self, block: InstanceNorm | SNR, form: DifeForm) -> None:
        super().__init__()
        self.block, self.form = block, form

    def forward(self, features: Tensor) -> Trace:
        wide = features.float()
        mean = spatial_mean(wide)
        if self.form == "centred":
            centred = wide - mean
            variance = spatial_mean(centred * centred)
        else:
            if self.form == "norm":
                length = torch.linalg.vector_norm(wide, dim=(2, 3), keepdim=True)
                mean_square = length * length / (wide.shape[2] * wide.shape[3])
            else:
                mean_square = spatial_mean(wide * wide)
            variance = F.relu(mean_square - mean * mean)
        deviation = torch.sqrt(variance + EPSILON)
        scale, shift = self.block.scale_and_shift(mean, deviation)
        return Trace((wide * scale + shift).to(features.dtype), mean, deviation)


class FoldedNetwork(nn.Module):
    """Takes Bxhxwx3 pixels in 0..255, as a model file does. `network` is left as it was."""

    def __init__(self, network: Network, form: DifeForm = DEFAULT_FORM, half: bool = False) -> None:
        super().__init__()
        self.network = copy.deepcopy(network).eval().requires_grad_(False)
        self.network.drop_training_parts()
        for module in list(self.network.modules()):
            _fold_batch_norms(module)
            if isinstance(module, Stage):
                for name in "norm", "snr":
                    if block := getattr(module, name):
                        setattr(module, name, FoldedBlock(block, form))
        if half:
            _halve(self.network)
        self.eval()

    def forward(self, pixels: Tensor) -> dict[str, Tensor]:
        return self.network.outputs(pixels.float().permute(0, 3, 1, 2) / 255)

    def count_work(self, size: Size) -> tuple[int, float]:
        """Parameters, and multiply-accumulates a frame in billions."""
        with FlopCounterMode(display=False) as counter:
            copy.deepcopy(self).to("meta")(torch.empty(1, *size, 3, device="meta"))
        return sum(p.numel() for p in self.parameters()), counter.get_total_flops() / 2e9


def _fold_batch_norms(parent: nn.Module) -> None:
    """In all our backbones a batch norm is registered right after the convolution it follows."""
    for (conv_name, conv), (norm_name, norm) in pairwise(list(parent.named_children())):
        if isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
            setattr(parent, conv_name, fuse_conv_bn_eval(conv, norm))
            setattr(parent, norm_name, nn.Identity())


def _halve(module: nn.Module) -> None:
    """Parameters to FP16, except those that work on statistics."""
    if not isinstance(module, FoldedBlock):
        for parameter in module.parameters(recurse=False):
            parameter.data = parameter.data.half()
        for child in module.children():
            _halve(child)
