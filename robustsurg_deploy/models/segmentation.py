"""The segmentation network: an encoder and a head, wired together."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

import torch
from torch import Tensor, nn

from robustsurg_deploy.description.architecture import SegmentationArchitecture
from robustsurg_deploy.description.model import ModelDescription
from robustsurg_deploy.models.dife import Trace
from robustsurg_deploy.models.dinov2 import Dinov2Encoder
from robustsurg_deploy.models.encoder import Encoder
from robustsurg_deploy.models.frozen_dinov2 import FrozenDinov2Encoder
from robustsurg_deploy.models.heads import (
    DeepLabHead,
    InstrumentHead,
    InstrumentMaps,
    LightHead,
    PresenceGate,
    auxiliary_head,
    spatial_mean,
)
from robustsurg_deploy.models.pruning import pruned
from robustsurg_deploy.models.veto import build_veto

ABSENCE_WEIGHT, MAX_DEMOTION = 4, 3


def demote_absent(logits: Tensor) -> Tensor:
    """Lower each class by how unsure its best pixel is, which removes specks of absent classes."""
    peak = logits.log_softmax(dim=1).amax(dim=(2, 3), keepdim=True)
    return logits + (ABSENCE_WEIGHT * peak).clamp(min=-MAX_DEMOTION)


@dataclass
class SegmentationOutput:
    logits: Tensor  # BxKxhxw, at layer1's resolution
    auxiliary: Tensor | None  # in training only
    traces: dict[str, Trace]
    deep_features: list[Tensor]  # from layer3 on
    presence: Tensor | None = None  # BxKx1x1 logits
    instruments: InstrumentMaps | None = None

    def scene(self) -> Tensor:
        """BxCx1x1 means of the last level but one, which tells operations apart best."""
        return spatial_mean(self.deep_features[-2])

    def _statistics_by_place(self) -> list[list[Tensor]]:
        blocks = [[trace.mean, trace.deviation.log()] for trace in self.traces.values()]
        return [*blocks, [self.deep_features[-1].float().mean(dim=(2, 3), keepdim=True)]]

    def statistics(self) -> Tensor:
        """BxD: each block's channel means and log deviations, then layer4's channel means."""
        parts = [part for place in self._statistics_by_place() for part in place]
        return torch.cat(parts, dim=1).flatten(1)

    def statistics_parts(self) -> list[slice]:
        """Where each place's values lie in `statistics`."""
        sizes = [sum(part.shape[1] for part in place) for place in self._statistics_by_place()]
        return [slice(*ends) for ends in pairwise(accumulate(sizes, initial=0))]


def _build_encoder(
    architecture: SegmentationArchitecture, weights: dict[str, Tensor] | None
) -> Encoder | Dinov2Encoder | FrozenDinov2Encoder:
    if architecture.is_frozen:
        return FrozenDinov2Encoder(architecture.backbone)
    if architecture.backbone.startswith("dinov2"):
        return Dinov2Encoder(architecture.backbone, weights)
    return Encoder(architecture, weights)


def _build_head(
    architecture: SegmentationArchitecture, channels: list[int], classes: int
) -> LightHead | DeepLabHead:
    if architecture.backbone == "lite" or architecture.is_frozen:
        return LightHead(channels, classes, 32)
    if architecture.backbone.startswith("dinov2"):
        return LightHead(channels, classes, 64)
    return DeepLabHead(channels, classes)


class SegmentationNetwork(nn.Module):
    def __init__(
        self, description: ModelDescription, weights: dict[str, Tensor] | None = None
    ) -> None:
        super().__init__()
        architecture, classes = description.architecture, len(description.classes)
        assert isinstance(architecture, SegmentationArchitecture)
        self.architecture = architecture
        self.mean: Tensor
        self.std: Tensor
        for name, values in ("mean", description.mean), ("std", description.std):
            self.register_buffer(name, torch.tensor(values).view(1, 3, 1, 1), persistent=False)

        self.encoder = _build_encoder(architecture, weights)
        channels = self.encoder.channels
        self.head = _build_head(architecture, channels, classes)
        auxiliary_width = 64 if isinstance(self.head, LightHead) else 512
        self.auxiliary: nn.Module | None = auxiliary_head(channels[2], auxiliary_width, classes)
        is_organ = [role == "anatomy" for role in description.roles]
        self.gate = PresenceGate(channels[-1], is_organ) if architecture.presence_gate else None
        self.veto = build_veto(description, channels[-2])
        kinds = len(architecture.kinds)
        self.instruments = InstrumentHead(channels, kinds) if kinds else None
        self.output_names = ("logits", "statistics", *(InstrumentMaps._fields if kinds else ()))

    def forward(self, images: Tensor, tokens: Tensor | None = None) -> SegmentationOutput:
        """`images` is Bx3xHxW RGB in 0..1, of any size; `tokens` is a frozen backbone's answer."""
        normalised = ((images - self.mean) / self.std).to(self.head.classifier.weight.dtype)
        if tokens is None:
            features, traces = self.encoder(normalised)
        else:
            features, traces = self.encoder(normalised, tokens)
        auxiliary = self.auxiliary(features[2]) if self.training and self.auxiliary else None
        logits, presence = self.head(features), None
        if self.gate:
            logits, presence = self.gate(features[-1], logits)
        maps = self.instruments(features) if self.instruments else None
        return SegmentationOutput(logits, auxiliary, traces, features[2:], presence, maps)

    def drop_training_parts(self) -> None:
        self.auxiliary = None

    def inherit(self, state: dict[str, Tensor], origins: Sequence[list[int]]) -> None:
        """Take the weights that fit from a network with other classes or other parts.

        Each class starts from the mean of those of the other's classes that `origins` lists.
        """
        own = self.state_dict()
        for key, tensor in pruned(state, own).items():
            if key not in own:
                continue
            if key.startswith(("head.classifier.", "auxiliary.4.", "gate.")):  # one row a class
                for index, rows in enumerate(origins):
                    own[key][index] = tensor[rows].mean(dim=0) if rows else own[key][index]
            elif own[key].shape == tensor.shape:
                own[key].copy_(tensor)

    def outputs(self, images: Tensor, tokens: Tensor | None = None) -> dict[str, Tensor]:
        """What a model file gives, by name."""
        output = self(images, tokens)
        logits = output.logits.float()
        if self.veto:
            logits = self.veto(logits, output.presence, output.scene())
        values = demote_absent(logits), output.statistics(), *(output.instruments or ())
        return dict(zip(self.output_names, values, strict=True))
