"""ConDiSR: a ResNet-18 whose stem is split into structure, which is classified, and style."""

from dataclasses import dataclass
from itertools import pairwise

import timm
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from robustsurg_deploy.description.architecture import ClassificationArchitecture
from robustsurg_deploy.description.model import ModelDescription
from robustsurg_deploy.models.dife import EPSILON
from robustsurg_deploy.models.heads import conv_block, spatial_mean
from robustsurg_deploy.models.pretrained import load_pretrained
from robustsurg_deploy.models.style_mixing import StyleMixer

TEMPERATURE = 0.1
STEM_WIDTH = 64


@dataclass
class ClassificationOutput:
    logits: Tensor  # BxK
    maps: Tensor  # BxKxhxw class activations, whose mean is the logits
    # In training only:
    structure: Tensor | None = None  # Bx512 unit projections
    style: Tensor | None = None
    rebuilt: Tensor | None = None  # Bx3xSxS, from the style


def standardise(images: Tensor) -> Tensor:
    centred = images - spatial_mean(images)
    return centred / (spatial_mean(centred * centred) + EPSILON).sqrt()


class ClassificationNetwork(nn.Module):
    output_names = ("logits", "maps")

    def __init__(
        self, description: ModelDescription, weights: dict[str, Tensor] | None = None
    ) -> None:
        super().__init__()
        architecture = description.architecture
        assert isinstance(architecture, ClassificationArchitecture)
        self.encoder = load_pretrained(timm.create_model("resnet18", num_classes=0), weights)
        self.classifier = nn.Conv2d(512, len(description.classes), 1)
        mixing = architecture.style_mixing
        self.mixer = StyleMixer(mixing) if mixing else nn.Identity()
        self.theta: nn.Parameter | None = None
        self.projector: nn.Module | None = None
        self.decoder: nn.Module | None = None
        if architecture.disentangle:
            height, width = ((side + 1) // 2 for side in description.input_size)
            # From zero the two parts are equal, and the batch norm hides the gate from the loss.
            self.theta = nn.Parameter(torch.randn(2, STEM_WIDTH))
            self.projector = nn.Sequential(
                conv_block(STEM_WIDTH, 8, 3), nn.Flatten(), nn.Linear(8 * height * width, 512)
            )
            if size := architecture.reconstruction_size:
                self.decoder = nn.Sequential(
                    nn.Upsample((size, size), mode="bilinear"),
                    *(conv_block(*widths, 3) for widths in pairwise([STEM_WIDTH, 32, 16, 8])),
                    nn.Conv2d(8, 3, 3, padding=1),
                )

    def gate(self) -> Tensor:
        """2x64x1x1: each stem channel's shares of structure and of style, which add up to 1."""
        assert self.theta is not None
        return (self.theta / TEMPERATURE).softmax(dim=0)[..., None, None]

    def forward(self, images: Tensor) -> ClassificationOutput:
        """`images` is Bx3xHxW RGB in 0..1."""
        net = self.encoder
        structure = stem = net.conv1(standardise(images).to(net.conv1.weight.dtype))
        if self.theta is not None:
            structure = stem * self.gate()[0]
        features = net.maxpool(net.act1(net.bn1(structure)))
        for layer in net.layer1, net.layer2, net.layer3:
            features = self.mixer(layer(features))
        maps = self.classifier(net.layer4(features)).float()
        output = ClassificationOutput(maps.mean(dim=(2, 3)), maps)
        if self.training and self.projector:
            style = stem * self.gate()[1]
            projected = F.normalize(self.projector(torch.cat([structure, style])).float(), dim=1)
            output.structure, output.style = projected.chunk(2)
            output.rebuilt = self.decoder(style) if self.decoder else None
        return output

    def outputs(self, images: Tensor) -> dict[str, Tensor]:
        output = self(images)
        return {"logits": output.logits, "maps": output.maps}

    def drop_training_parts(self) -> None:
        """The gate folds into the stem's weights."""
        if self.theta is not None:
            self.encoder.conv1.weight.data *= self.gate()[0, ..., None]
        self.theta = self.projector = self.decoder = None
