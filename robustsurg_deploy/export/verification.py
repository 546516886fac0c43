"""Compare a model file with the checkpoint that it came from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import nn

from robustsurg_deploy.backends.protocol import Backend
from robustsurg_deploy.models.checkpoint import Network
from robustsurg_deploy.runtime.upsampling import upsample_argmax
from robustsurg_deploy.scope.geometry import Box
from robustsurg_deploy.support.arrays import Array, Image
from robustsurg_deploy.support.errors import RobustSurgError

MIN_AGREEMENT = {"fp32": 99.9, "fp16": 99.5, "int8": 90.0}  # percent of decisive predictions
MAX_LOGIT_ERROR = {"fp32": 0.01, "fp16": 0.05, "int8": 0.25}  # relative, on any one frame
MIN_WHOLE_FRAME_AGREEMENT = 95.0
TIE_MARGIN = 0.01  # of the logits' deviation; a closer lead is a tie that rounding may flip
FP16_MAX = float(np.finfo(np.float16).max)


class VerificationError(RobustSurgError):
    """The exported model does not reproduce its checkpoint."""


@dataclass(frozen=True)
class Agreement:
    percent: float  # of predictions that equal the checkpoint's
    logit_error: float  # the worst frame's, relative
    frames: int


def verify(
    backend: Backend, network: Network, frames: Sequence[Image], extremes: Mapping[str, Image]
) -> Agreement:
    """Classes are compared on `frames`, and logits on those and the extremes."""
    precision = backend.description.precision
    same, decisive, errors = [], [], []
    for name, frame in [*(("ordinary", frame) for frame in frames), *extremes.items()]:
        expected = _reference_logits(network, frame, precision == "fp16")
        actual = backend.infer(frame[None]).logits[0]
        error = float(np.linalg.norm(actual - expected) / np.linalg.norm(expected).clip(min=1))
        # INT8 ranges are fitted to real frames, so far from those it need only stay finite.
        limit = np.inf if precision == "int8" and name in extremes else MAX_LOGIT_ERROR[precision]
        if not error < limit:
            raise VerificationError(
                f"the {precision} model's logits differ from the checkpoint's by {error:.1%} "
                f"on a frame ({name})"
            )
        if np.isfinite(limit):
            errors.append(error)
        if name not in extremes:
            second, first = np.sort(expected, axis=0)[-2:]
            same.append(actual.argmax(axis=0) == expected.argmax(axis=0))
            decisive.append(first - second >= TIE_MARGIN * expected.std())
    if backend.description.task == "segmentation":
        _verify_whole_frame(backend, frames[0], backend.infer(frames[0][None]).logits[0])
    agreement = 100 * float((np.array(same) | ~np.array(decisive)).mean())
    if agreement < MIN_AGREEMENT[precision]:
        raise VerificationError(
            f"the {precision} model agrees with the checkpoint on only {agreement:.1f}% "
            f"(at least {MIN_AGREEMENT[precision]}% is required)"
        )
    return Agreement(100 * float(np.mean(same)), max(errors), len(frames))


def _verify_whole_frame(backend: Backend, frame: Image, logits: Array) -> None:
    """The frame, doubled and inside a border, must give the same mask on the device."""
    doubled = frame.repeat(2, axis=0).repeat(2, axis=1)
    box = Box(8, 8, len(doubled) + 8, doubled.shape[1] + 8)
    outputs = backend.infer_whole_frame(np.pad(doubled, [(8, 8), (8, 8), (0, 0)]), box)
    if outputs is None:
        return
    assert outputs.mask is not None
    mask = outputs.mask[0]
    if (
        same := 100 * (box.crop(mask) == upsample_argmax(logits, box.size)).mean()
    ) < MIN_WHOLE_FRAME_AGREEMENT:
        raise VerificationError(
            f"resizing on the GPU gives the same mask on only {same:.1f}% of a frame"
        )


@torch.inference_mode()
def _reference_logits(network: Network, frame: Image, must_fit_fp16: bool) -> Array:
    """CPU engines widen FP16 and so hide an overflow; it is looked for here instead."""

    def check_range(module: nn.Module, inputs: object, output: torch.Tensor) -> None:
        if output.abs().max() > FP16_MAX:
            raise VerificationError("an activation overflows FP16; export in fp32 or int8")

    layers = [m for m in network.modules() if isinstance(m, nn.Conv2d | nn.BatchNorm2d)]
    hooks = [layer.register_forward_hook(check_range) for layer in layers if must_fit_fp16]
    try:
        return network.outputs(torch.tensor(frame).permute(2, 0, 1)[None] / 255)["logits"][
            0
        ].numpy()
    finally:
        for hook in hooks:
            hook.remove()
