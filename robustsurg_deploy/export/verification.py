"""Run a model file and the checkpoint that it came from, and refuse a file that differs."""

import functools
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

import numpy as np
import torch
from torch import nn

from robustsurg_deploy.backends.agreement import Agreement
from robustsurg_deploy.backends.comparison import Outputs, VerificationError, compare, precision_of
from robustsurg_deploy.backends.protocol import Backend
from robustsurg_deploy.models.checkpoint import Network
from robustsurg_deploy.support.arrays import Image

FP16_MAX = float(np.finfo(np.float16).max)


def verify(
    backend: Backend, network: Network, frames: Sequence[Image], extremes: Sequence[Image]
) -> Agreement:
    """`compare`, with the checkpoint's network as the reference."""
    precision = precision_of(backend)
    reference = functools.partial(_reference_outputs, network)
    with ExitStack() as checks:
        if precision == "fp16":
            checks.enter_context(_refusing_fp16_overflow(network))
        try:
            return compare(backend, reference, "the checkpoint", frames, extremes)
        except VerificationError as error:
            if error.agreement and precision != "fp32":
                error.args = (f"{error}. Export it in a finer precision",)
            raise


@torch.inference_mode()
def _reference_outputs(network: Network, frame: Image) -> Outputs:
    image = torch.tensor(frame).permute(2, 0, 1) / 255
    tensors = network.outputs(image[None])
    return {name: tensor.numpy() for name, tensor in tensors.items()}


@contextmanager
def _refusing_fp16_overflow(network: Network) -> Iterator[None]:
    """CPU engines widen FP16 and so hide an overflow; it is looked for in the checkpoint."""

    def check_range(module: nn.Module, inputs: object, output: torch.Tensor) -> None:
        if output.abs().max() > FP16_MAX:
            raise VerificationError("an activation overflows FP16; export in fp32 or int8")

    with ExitStack() as hooks:
        for module in network.modules():
            if isinstance(module, nn.Conv2d | nn.BatchNorm2d):
                hooks.enter_context(module.register_forward_hook(check_range))
        yield
