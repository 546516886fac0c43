"""Convolutional backbones, each cut into the five stages that DIFE can follow."""

from dataclasses import dataclass, field

import timm
import torchvision
from torch import Tensor, nn

from robustsurg_deploy.description.architecture import SegmentationArchitecture
from robustsurg_deploy.models.pretrained import load_pretrained
from robustsurg_deploy.models.pruning import narrow


@dataclass
class StageParts:
    """A stage, split around the spot where an instance norm would go."""

    body: nn.Module
    channels: int
    batch_norm: nn.Module | None = None  # the stem's, which an instance norm replaces
    tail: list[nn.Module] = field(default_factory=list)  # the last ReLU, and any pooling


def build_stages(
    architecture: SegmentationArchitecture, weights: dict[str, Tensor] | None
) -> list[StageParts]:
    """stem, layer1 ... layer4, with the classification network's weights if given."""
    if architecture.backbone == "lite":
        return _lite(architecture, weights)
    builders = {"resnet50": _resnet50, "mobilenet_v2": _mobilenet, "shufflenet_v2": _shufflenet}
    return builders[architecture.backbone](weights)


def _resnet50(weights: dict[str, Tensor] | None) -> list[StageParts]:
    net = load_pretrained(timm.create_model("resnet50", num_classes=0), weights)
    _trade_stride_for_dilation(net.layer4)
    stages = [StageParts(net.conv1, 64, net.bn1, [nn.ReLU(), net.maxpool])]
    for index, layer in enumerate([net.layer1, net.layer2, net.layer3, net.layer4]):
        layer[-1].act3 = nn.Identity()
        stages.append(StageParts(layer, 256 << index, tail=[nn.ReLU()]))
    return stages


def _lite(
    architecture: SegmentationArchitecture, weights: dict[str, Tensor] | None
) -> list[StageParts]:
    net = load_pretrained(timm.create_model("resnet18", num_classes=0), weights)
    # Striding by 4 in place of pooling quarters the stem, which is the slowest layer on a CPU.
    net.conv1.stride = (4, 4)
    stages = [StageParts(net.conv1, 64, net.bn1, [nn.ReLU()])]
    for index, layer in enumerate([net.layer1, net.layer2, net.layer3, net.layer4]):
        kept = layer[: architecture.lite_depths[index]]
        for block in kept:
            narrow(block, architecture.lite_inner_widths[index])
        kept[-1].act2 = nn.Identity()
        stages.append(StageParts(kept, 64 << index, tail=[nn.ReLU()]))
    return stages


def _mobilenet(weights: dict[str, Tensor] | None) -> list[StageParts]:
    features = load_pretrained(torchvision.models.mobilenet_v2(), weights).features
    _trade_stride_for_dilation(features[14:])
    *stem_end, stem_norm = features[1].conv
    return [
        StageParts(nn.Sequential(features[0], *stem_end), 16, stem_norm),
        StageParts(features[2:7], 32),
        StageParts(features[7:11], 64),
        StageParts(features[11:18], 320),
        StageParts(nn.Sequential(*list(features[18])[:2]), 1280, tail=[nn.ReLU6()]),
    ]


def _shufflenet(weights: dict[str, Tensor] | None) -> list[StageParts]:
    net = load_pretrained(torchvision.models.shufflenet_v2_x1_0(), weights)
    _trade_stride_for_dilation(net.stage4)
    return [
        StageParts(net.conv1[0], 24, net.conv1[1], [nn.ReLU(), net.maxpool]),
        StageParts(net.stage2, 116),
        StageParts(net.stage3, 232),
        StageParts(net.stage4, 464),
        StageParts(net.conv5[:2], 1024, tail=[nn.ReLU()]),
    ]


def _trade_stride_for_dilation(layers: nn.Module) -> None:
    """Keep the output stride at 16."""
    for layer in layers.modules():
        if isinstance(layer, nn.Conv2d):
            layer.stride = (1, 1)
            if layer.kernel_size == (3, 3):
                layer.dilation = layer.padding = (2, 2)
