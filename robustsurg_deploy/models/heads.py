"""Heads that turn the outputs of layer1 ... layer4 into logits at layer1's resolution."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn


def conv_block(
    inputs: int, outputs: int, kernel: int = 1, dilation: int = 1, stride: int = 1
) -> nn.Sequential:
    padding = dilation * (kernel // 2)
    conv = nn.Conv2d(inputs, outputs, kernel, stride, padding, dilation, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), nn.ReLU())


def spatial_mean(features: Tensor) -> Tensor:
    return features.mean(dim=(2, 3), keepdim=True)


def resize_like(features: Tensor, target: Tensor) -> Tensor:
    return F.interpolate(features, size=target.shape[-2:], mode="bilinear", align_corners=False)


class DeepLabHead(nn.Module):
    """DeepLabv3+: atrous spatial pyramid pooling, then a decoder with one skip."""

    def __init__(self, channels: list[int], classes: int) -> None:
        super().__init__()
        deepest = channels[-1]
        self.image_pooling = conv_block(deepest, 256)
        self.branches = nn.ModuleList(
            [conv_block(deepest, 256), *(conv_block(deepest, 256, 3, rate) for rate in (6, 12, 18))]
        )
        self.join = conv_block(5 * 256, 256)
        self.skip = conv_block(channels[0], 48)
        self.decoder = nn.Sequential(conv_block(48 + 256, 256, 3), conv_block(256, 256, 3))
        self.classifier = nn.Conv2d(256, classes, 1)

    def forward(self, features: list[Tensor]) -> Tensor:
        fine, deep = features[0], features[-1]
        pooled = self.image_pooling(spatial_mean(deep))
        pyramid = [pooled.expand(-1, -1, *deep.shape[-2:]), *(b(deep) for b in self.branches)]
        context = resize_like(self.join(torch.cat(pyramid, dim=1)), fine)
        return self.classifier(self.decoder(torch.cat([self.skip(fine), context], dim=1)))


class LightHead(nn.Module):
    """A top-down pyramid that narrows as it gets finer, so every level costs about the same."""

    def __init__(self, channels: list[int], classes: int, finest_width: int) -> None:
        super().__init__()
        widths = [finest_width, 2 * finest_width, 4 * finest_width]
        self.top = conv_block(channels[3], widths[2])
        self.image_pooling = conv_block(channels[3], widths[2])
        self.laterals = nn.ModuleList(map(conv_block, channels[:3], widths))
        self.mixers = nn.ModuleList(
            conv_block(width, max(width // 2, finest_width), 3) for width in widths
        )
        self.classifier = nn.Conv2d(finest_width, classes, 1)

    def forward(self, features: list[Tensor]) -> Tensor:
        merged = self.top(features[3]) + self.image_pooling(spatial_mean(features[3]))
        for level in (2, 1, 0):
            lateral = self.laterals[level](features[level])
            merged = self.mixers[level](lateral + resize_like(merged, lateral))
        return self.classifier(merged)


class PresenceGate(nn.Module):
    """Asks of the whole picture whether each class is in view, and lowers those that are not."""

    def __init__(self, channels: int, is_gated: list[bool]) -> None:
        super().__init__()
        self.vote = nn.Conv2d(channels, len(is_gated), 1)
        nn.init.zeros_(self.vote.weight)  # it starts open, so it can join a trained network
        self.vote.bias = nn.Parameter(torch.full([len(is_gated)], 2.0))
        self.is_gated: Tensor
        gated = torch.tensor(is_gated).float().view(1, -1, 1, 1)
        self.register_buffer("is_gated", gated, persistent=False)

    def forward(self, deepest: Tensor, logits: Tensor) -> tuple[Tensor, Tensor]:
        """The gated logits, and the BxKx1x1 logits of presence."""
        presence = self.vote(spatial_mean(deepest)).float()
        return logits - (self.is_gated * F.softplus(-presence)).to(logits.dtype), presence


class InstrumentMaps(NamedTuple):
    """At layer2's resolution, an eighth of the input's."""

    kinds: Tensor  # BxNxhxw logits, meaningful on instruments
    heads: Tensor  # Bx1xhxw logits that peak at the centre of each instrument's head
    offsets: Tensor  # Bx2xhxw, (x, y) from a pixel to its own head, in shares of the picture


class InstrumentHead(nn.Module):
    def __init__(self, channels: list[int], kinds: int) -> None:
        super().__init__()
        self.laterals = nn.ModuleList(map(conv_block, channels[1:4], [48, 96, 96]))
        self.coarse, self.fine = conv_block(96, 48, 3), conv_block(48, 48, 3)
        self.output, self.sizes = nn.Conv2d(48, kinds + 3, 1), [kinds, 1, 2]
        nn.init.normal_(self.output.weight, std=0.01)
        self.output.bias = nn.Parameter(torch.tensor([0.0] * kinds + [-3, 0, 0]))  # heads are rare

    def forward(self, features: list[Tensor]) -> InstrumentMaps:
        fine, middle, deep = (each(x) for each, x in zip(self.laterals, features[1:4], strict=True))
        context = self.coarse(middle + resize_like(deep, middle))
        maps = self.output(self.fine(fine + resize_like(context, fine)))
        return InstrumentMaps(*maps.float().split(self.sizes, dim=1))


def auxiliary_head(channels: int, width: int, classes: int) -> nn.Sequential:
    """Extra supervision on layer3; training only."""
    return nn.Sequential(
        nn.Conv2d(channels, width, 3, padding=1),
        nn.BatchNorm2d(width),
        nn.ReLU(),
        nn.Dropout2d(0.1),
        nn.Conv2d(width, classes, 1),
    )
