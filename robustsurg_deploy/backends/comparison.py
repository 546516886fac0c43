"""Run a back end on frames whose outputs are known, and refuse one that differs."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from robustsurg_deploy.backends.agreement import (
    TOLERANCES,
    Agreement,
    class_agreements,
    output_errors,
)
from robustsurg_deploy.backends.protocol import Backend
from robustsurg_deploy.description.model import Precision
from robustsurg_deploy.support.arrays import Array, Image
from robustsurg_deploy.support.errors import RobustSurgError

Outputs = dict[str, Array]  # by name, with frames on the first axis


class VerificationError(RobustSurgError):
    """A model, as a back end runs it, does not reproduce its reference."""

    agreement: Agreement | None = None  # if it got as far as being measured


def precision_of(backend: Backend) -> Precision:
    """The file's, except that a back end may run an FP32 checkpoint in FP16."""
    stored = backend.description.precision
    return "fp16" if stored == "fp32" and backend.info.precision == "fp16" else stored


def compare(
    backend: Backend,
    reference: Callable[[Image], Outputs],
    reference_name: str,
    frames: Sequence[Image],
    extremes: Sequence[Image],
) -> Agreement:
    """Classes are compared on `frames`, and every output on those and the extremes.

    Raises unless the agreement is within the tolerance of the model's precision.
    """
    precision = precision_of(backend)
    all_frames = [*frames, *extremes]
    expected = _joined([reference(frame) for frame in all_frames])
    actual = _joined([backend.infer(frame[None]).by_name() for frame in all_frames])
    _check_form(expected, actual)

    # INT8 ranges are fitted to real frames, so far from those it need only stay finite.
    compared = len(frames) if precision == "int8" else len(all_frames)
    expected_logits = expected["logits"][: len(frames)]
    actual_ids = actual["logits"][: len(frames)].argmax(axis=1)
    tolerance = TOLERANCES[precision]
    names = backend.description.class_names
    agreement = Agreement(
        frames=len(frames),
        percent=100 * float(np.mean(expected_logits.argmax(axis=1) == actual_ids)),
        classes=class_agreements(expected_logits, actual_ids, names, tolerance.tie_lead),
        output_errors=output_errors(_first(expected, compared), _first(actual, compared)),
    )
    if faults := agreement.faults(tolerance):
        error = VerificationError(
            f"the {precision} model does not agree with {reference_name}: {'; '.join(faults)}"
        )
        error.agreement = agreement
        raise error
    return agreement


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
            raise VerificationError(f"the reference's output '{name}' is not finite")


def _joined(by_frame: Sequence[Mapping[str, Array]]) -> Outputs:
    return {name: np.concatenate([each[name] for each in by_frame]) for name in by_frame[0]}


def _first(outputs: Outputs, frames: int) -> Outputs:
    return {name: values[:frames] for name, values in outputs.items()}
