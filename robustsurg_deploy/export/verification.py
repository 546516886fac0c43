"""Run a model file and the checkpoint that it came from, and refuse a file that differs."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager

import numpy as np
import torch
import torch.nn.functional as F
from torch import nn

from robustsurg_deploy.backends.protocol import Backend
from robustsurg_deploy.description.model import Precision
from robustsurg_deploy.export.agreement import (
    TOLERANCES,
    Agreement,
    class_agreements,
    output_errors,
)
from robustsurg_deploy.models.checkpoint import Network
from robustsurg_deploy.scope.geometry import Box
from robustsurg_deploy.support.arrays import Array, Image
from robustsurg_deploy.support.errors import RobustSurgError

FP16_MAX = float(np.finfo(np.float16).max)
BORDER = 8  # pixels around the picture that a GPU is given to cut out

Outputs = dict[str, Array]  # by name, with frames on the first axis


class VerificationError(RobustSurgError):
    """The exported model does not reproduce its checkpoint."""

    agreement: Agreement | None = None  # if it got as far as being measured


def verify(
    backend: Backend, network: Network, frames: Sequence[Image], extremes: Sequence[Image]
) -> Agreement:
    """Classes are compared on `frames`, and every output on those and the extremes."""
    precision = _precision_of(backend)
    all_frames = [*frames, *extremes]
    with ExitStack() as checks:
        if precision == "fp16":
            checks.enter_context(_refusing_fp16_overflow(network))
        expected = _joined([_reference_outputs(network, frame) for frame in all_frames])
    actual = _joined([backend.infer(frame[None]).by_name() for frame in all_frames])
    _check_form(expected, actual)

    # INT8 ranges are fitted to real frames, so far from those it need only stay finite.
    compared = len(frames) if precision == "int8" else len(all_frames)
    errors = output_errors(_first(expected, compared), _first(actual, compared))
    expected_logits = expected["logits"][: len(frames)]
    actual_ids = actual["logits"][: len(frames)].argmax(axis=1)
    agreement = _judged(backend, expected_logits, actual_ids, errors, "the checkpoint")
    if backend.description.task == "segmentation":
        _verify_whole_frame(backend, frames[0], _first(actual, 1))
    return agreement


def _precision_of(backend: Backend) -> Precision:
    """The file's, except that a back end may run an FP32 checkpoint in FP16."""
    stored = backend.description.precision
    return "fp16" if stored == "fp32" and backend.info.precision == "fp16" else stored


def _verify_whole_frame(backend: Backend, frame: Image, expected: Outputs) -> None:
    """The frame, doubled and inside a border, must give the same when the device resizes it."""
    doubled = frame.repeat(2, axis=0).repeat(2, axis=1)
    bordered = np.pad(doubled, [(BORDER, BORDER), (BORDER, BORDER), (0, 0)])
    height, width = doubled.shape[:2]
    box = Box(BORDER, BORDER, BORDER + height, BORDER + width)
    outputs = backend.infer_whole_frame(bordered, box)
    if outputs is None:
        return
    actual = outputs.by_name()
    mask = box.crop(actual.pop("mask")[0])
    _check_form(expected, actual)
    full_logits = F.interpolate(torch.tensor(expected["logits"]), box.size, mode="bilinear")
    errors = output_errors(expected, actual)
    _judged(backend, full_logits.numpy(), mask[None], errors, "itself when the GPU resizes")


def _judged(
    backend: Backend,
    expected_logits: Array,
    actual_ids: Array,
    errors: dict[str, float],
    reference: str,
) -> Agreement:
    """Raises unless the agreement is within the tolerance of the model's precision."""
    precision = _precision_of(backend)
    tolerance = TOLERANCES[precision]
    names = backend.description.class_names
    is_same = expected_logits.argmax(axis=1) == actual_ids
    agreement = Agreement(
        frames=len(actual_ids),
        percent=100 * float(is_same.mean()),
        classes=class_agreements(expected_logits, actual_ids, names, tolerance.tie_lead),
        output_errors=errors,
    )
    faults = agreement.faults(tolerance)
    if not faults:
        return agreement
    message = f"the {precision} model does not agree with {reference}: {'; '.join(faults)}"
    if precision != "fp32":
        message += ". Export it in a finer precision"
    error = VerificationError(message)
    error.agreement = agreement
    raise error


def _check_form(expected: Outputs, actual: Outputs) -> None:
    for name, reference in expected.items():
        if name not in actual:
            raise VerificationError(f"the model lacks the output '{name}'")
        if actual[name].shape != reference.shape:
            shapes = f"{actual[name].shape[1:]}, not {reference.shape[1:]}"
            raise VerificationError(f"the model's output '{name}' has the shape {shapes}")
        if not np.isfinite(actual[name]).all():
            raise VerificationError(f"the model's output '{name}' is not finite")
        if not np.isfinite(reference).all():
            raise VerificationError(f"the checkpoint's output '{name}' is not finite")


def _joined(by_frame: Sequence[Mapping[str, Array]]) -> Outputs:
    return {name: np.concatenate([each[name] for each in by_frame]) for name in by_frame[0]}


def _first(outputs: Outputs, frames: int) -> Outputs:
    return {name: values[:frames] for name, values in outputs.items()}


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
