"""Run a frozen backbone as quickly as this machine can."""

import functools
import warnings
from collections.abc import Callable

import openvino
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from robustsurg_deploy.backends.cpu.openvino_cpu import CORE, SETTINGS
from robustsurg_deploy.description.model import ModelDescription
from robustsurg_deploy.models.frozen_dinov2 import FrozenDinov2
from robustsurg_deploy.support.arrays import Size

Extractor = Callable[[Tensor], Tensor]  # a picture's HxWx3 bytes to its hxwxC tokens
ZERO_POINT = 128


def build_extractor(description: ModelDescription, device: torch.device) -> Extractor:
    run = _backbone_on(device, description.architecture.backbone, description.input_size)
    mean = torch.tensor(description.mean)
    std = torch.tensor(description.std)

    @torch.no_grad()
    def extract(picture: Tensor) -> Tensor:
        normalised = (picture / 255 - mean) / std
        images = normalised.permute(2, 0, 1)[None].contiguous()
        return run(images.to(device))[0].permute(1, 2, 0).cpu()

    return extract


@functools.lru_cache(maxsize=1)  # compiling is slow, and each stage of a fine-tuning asks again
def _backbone_on(device: torch.device, name: str, size: Size) -> Callable[[Tensor], Tensor]:
    backbone = FrozenDinov2(name)
    backbone.fix_size(size)
    return _compiled_for_cpu(backbone, size) if device.type == "cpu" else backbone.to(device)


def _compiled_for_cpu(backbone: FrozenDinov2, size: Size) -> Callable[[Tensor], Tensor]:
    """OpenVINO with 8-bit weights, as in an INT8 model file. With VNNI it takes half the time."""
    for parent in list(backbone.modules()):
        for name, child in parent.named_children():
            if isinstance(child, nn.Linear):
                setattr(parent, name, _RoundedLinear(child))
    example = torch.zeros(1, 3, *size)
    with warnings.catch_warnings(action="ignore"):
        graph = openvino.convert_model(backbone, example_input=example, input=list(example.shape))
    settings = SETTINGS | {"INFERENCE_NUM_THREADS": torch.get_num_threads()}
    compiled = CORE.compile_model(graph, "CPU", settings)
    return lambda images: torch.from_numpy(compiled(images.numpy())[0])


class _RoundedLinear(nn.Module):
    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        step = layer.weight.abs().amax(dim=1, keepdim=True) / 127
        levels = (layer.weight / step).round() + ZERO_POINT
        self.step = nn.Buffer(step)
        self.levels = nn.Buffer(levels.byte())
        self.zero = nn.Buffer(torch.full(step.shape, ZERO_POINT, dtype=torch.uint8))
        self.bias = layer.bias

    def forward(self, tokens: Tensor) -> Tensor:
        weight = (self.levels.float() - self.zero.float()) * self.step
        return F.linear(tokens, weight, self.bias)
