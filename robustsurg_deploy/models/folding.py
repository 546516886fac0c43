"""The inference form of a network: no training parts, no batch norms, DIFE as s F + t."""

import copy
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval
from torch.utils.flop_counter import FlopCounterMode

from robustsurg_deploy.models.checkpoint import Network
from robustsurg_deploy.models.dife import SNR, InstanceNorm, Trace, moments
from robustsurg_deploy.models.encoder import Stage
from robustsurg_deploy.support.arrays import Size


class FoldedBlock(nn.Module):
    """The statistics in FP32, and one multiply-add."""

    def __init__(self, block: InstanceNorm | SNR) -> None:
        super().__init__()
        self.block = block

    def forward(self, features: Tensor) -> Trace:
        wide = features.float()
        mean, deviation = moments(wide)
        scale, shift = self.block.scale_and_shift(mean, deviation)
        output = wide * scale + shift
        return Trace(output.to(features.dtype), mean, deviation)


class FoldedNetwork(nn.Module):
    """Takes Bxhxwx3 pixels in 0..255, as a model file does. `network` is left as it was."""

    def __init__(self, network: Network, half: bool = False) -> None:
        super().__init__()
        self.network = copy.deepcopy(network)
        self.network.eval()
        self.network.requires_grad_(False)
        self.network.drop_training_parts()
        for module in list(self.network.modules()):
            _fold_batch_norms(module)
            if isinstance(module, Stage):
                _fold_dife_blocks(module)
        if half:
            _halve(self.network)
        self.eval()

    def forward(self, pixels: Tensor) -> dict[str, Tensor]:
        images = pixels.float().permute(0, 3, 1, 2) / 255
        return self.network.outputs(images)

    def count_work(self, size: Size) -> tuple[int, float]:
        """Parameters, and multiply-accumulates a frame in billions."""
        weightless = copy.deepcopy(self).to("meta")
        with FlopCounterMode(display=False) as counter:
            weightless(torch.empty(1, *size, 3, device="meta"))
        parameters = sum(parameter.numel() for parameter in self.parameters())
        return parameters, counter.get_total_flops() / 2e9


def _fold_dife_blocks(stage: Stage) -> None:
    for name in "norm", "snr":
        block = getattr(stage, name)
        if block is not None:
            setattr(stage, name, FoldedBlock(block))


def _fold_batch_norms(parent: nn.Module) -> None:
    """In all our backbones a batch norm is registered right after the convolution it follows."""
    for (conv_name, conv), (norm_name, norm) in pairwise(list(parent.named_children())):
        if isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
            setattr(parent, conv_name, fuse_conv_bn_eval(conv, norm))
            setattr(parent, norm_name, nn.Identity())


def _halve(module: nn.Module) -> None:
    """Parameters to FP16, except those that work on statistics."""
    if isinstance(module, FoldedBlock):
        return
    for parameter in module.parameters(recurse=False):
        parameter.data = parameter.data.half()
    for child in module.children():
        _halve(child)
