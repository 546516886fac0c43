"""A backbone with the method's blocks at their places."""

from typing import get_args

from torch import Tensor, nn

from robustsurg_deploy.description.architecture import Place, SegmentationArchitecture
from robustsurg_deploy.models.backbones import StageParts, build_stages
from robustsurg_deploy.models.dife import SNR, InstanceNorm, Trace

PLACES: tuple[Place, ...] = get_args(Place)


class Stage(nn.Module):
    """body > instance norm > tail > SNR, with at most one of the two blocks."""

    def __init__(self, parts: StageParts, block: str | None) -> None:
        super().__init__()
        has_norm = block in ("plain", "affine")
        keeps_batch_norm = parts.batch_norm is not None and not has_norm
        self.body = nn.Sequential(parts.body)
        if keeps_batch_norm:
            self.body.add_module("1", parts.batch_norm)
        self.norm: nn.Module | None = (
            InstanceNorm(parts.channels, affine=block == "affine") if has_norm else None
        )
        self.tail = nn.Sequential(*parts.tail)
        self.snr: nn.Module | None = SNR(parts.channels) if block == "snr" else None

    def forward(self, features: Tensor) -> tuple[Tensor, Trace | None]:
        features, trace = self.body(features), None
        if self.norm is not None:
            trace = self.norm(features)
            features = trace.output
        features = self.tail(features)
        if self.snr is not None:
            trace = self.snr(features)
            features = trace.output
        return features, trace


class Encoder(nn.Module):
    def __init__(
        self, architecture: SegmentationArchitecture, weights: dict[str, Tensor] | None
    ) -> None:
        super().__init__()
        stages = build_stages(architecture, weights)
        self.channels = [parts.channels for parts in stages[1:]]
        self.stages = nn.ModuleDict(
            {
                place: Stage(parts, architecture.block_at(place))
                for place, parts in zip(PLACES, stages, strict=True)
            }
        )

    def forward(self, images: Tensor) -> tuple[list[Tensor], dict[str, Trace]]:
        """Bx3xHxW to the outputs of layer1 ... layer4, and each block's trace by place."""
        features, outputs, traces = images, [], {}
        for place, stage in self.stages.items():
            features, trace = stage(features)
            outputs.append(features)
            if trace is not None:
                traces[place] = trace
        return outputs[1:], traces
