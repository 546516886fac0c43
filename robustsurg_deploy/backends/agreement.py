"""How closely a model's outputs follow a reference's, and how closely each precision must."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from robustsurg_deploy.description.model import Precision
from robustsurg_deploy.support.arrays import Array


@dataclass(frozen=True, kw_only=True)
class Tolerance:
    output_error: float  # the most that `output_error` may give, for every output
    tie_lead: float  # a class that leads by fewer logits may lose to rounding alone
    class_iou: float  # percent: the least for every class, near ties aside
    stray_share: float  # of all predictions: so few are specks, too few to judge a class by


# These follow from the arithmetic. A model that misses them needs a finer precision.
TOLERANCES: dict[Precision, Tolerance] = {
    # Only the order of the sums differs from the checkpoint's.
    "fp32": Tolerance(output_error=0.001, tie_lead=0.001, class_iou=100, stray_share=0),
    # Each layer rounds to 11 bits, which is 16 times finer than INT8.
    "fp16": Tolerance(output_error=0.02, tie_lead=0.06, class_iou=99, stray_share=0),
    # Each of some thirty layers rounds to 7 bits of its peak: a few percent of a usual value.
    "int8": Tolerance(output_error=0.3, tie_lead=1, class_iou=90, stray_share=1e-4),
}


@dataclass(frozen=True, kw_only=True)
class ClassAgreement:
    """A prediction is a cell of a segmenter's logits, or a classifier's answer for a picture."""

    predictions: int  # that either model gives to this class
    iou: float  # percent of those that both do
    decisive_iou: float  # the same without the reference's near ties; 100 if all are near ties
    differing_share: float  # of all predictions: the decisive ones where only one gives this class


@dataclass(frozen=True, kw_only=True)
class Agreement:
    frames: int
    percent: float  # of predictions that equal the reference's, near ties included
    classes: dict[str, ClassAgreement]  # by name, those that either model predicts
    output_errors: dict[str, float]  # by the output's name

    def weakest_parts(self) -> str:
        """A phrase on the class and the output that agree least."""
        class_name = min(self.classes, key=lambda name: self.classes[name].iou)
        output = max(self.output_errors, key=lambda name: self.output_errors[name])
        return (
            f"lowest IoU {self.classes[class_name].iou:.1f}% ({class_name}), "
            f"largest error {self.output_errors[output]:.2%} ({output})"
        )

    def faults(self, tolerance: Tolerance) -> list[str]:
        """A phrase for each output and class that is outside the tolerance."""
        found = []
        for name, error in self.output_errors.items():
            if error > tolerance.output_error:
                limit = f"at most {tolerance.output_error:.1%}"
                found.append(f"output '{name}' differs by {error:.2%} ({limit})")
        for name, each in self.classes.items():
            is_judged = each.differing_share > tolerance.stray_share
            if is_judged and each.decisive_iou < tolerance.class_iou:
                limit = f"at least {tolerance.class_iou:g}%"
                found.append(f"class '{name}' overlaps by {each.decisive_iou:.2f}% ({limit})")
        return found


def output_error(expected: Array, actual: Array) -> float:
    """The worst frame's RMS error, as a share of the output's deviation. Frames come first.

    Against the deviation, an output that has lost all but its average is wrong by 100%.
    """
    squared_errors = np.square(actual - expected, dtype=np.float64)
    by_frame = squared_errors.reshape(len(expected), -1).mean(axis=1)
    worst = np.sqrt(by_frame.max())
    # A nearly constant output is still rounded in proportion to its size.
    scale = max(expected.std(), 0.1 * np.abs(expected).mean(), np.finfo(np.float32).tiny)
    return float(worst / scale)


def output_errors(expected: Mapping[str, Array], actual: Mapping[str, Array]) -> dict[str, float]:
    return {name: output_error(expected[name], actual[name]) for name in expected}


def class_agreements(
    expected_logits: Array, actual_ids: Array, names: Sequence[str], tie_lead: float
) -> dict[str, ClassAgreement]:
    """The logits are BxK or BxKxhxw, and the class ids have their shape without K."""
    expected_ids = expected_logits.argmax(axis=1)
    ranked = np.sort(expected_logits, axis=1)
    is_decisive = ranked[:, -1] - ranked[:, -2] >= tie_lead
    agreements = {}
    for class_id, name in enumerate(names):
        is_expected = expected_ids == class_id
        is_actual = actual_ids == class_id
        in_either = is_expected | is_actual
        if not in_either.any():
            continue
        differs = is_expected != is_actual
        agreements[name] = ClassAgreement(
            predictions=int(in_either.sum()),
            iou=_percent_alike(differs[in_either]),
            decisive_iou=_percent_alike(differs[in_either & is_decisive]),
            differing_share=float(np.mean(differs & is_decisive)),
        )
    return agreements


def _percent_alike(differs: Array) -> float:
    return 100 * (1 - float(differs.mean())) if differs.size else 100.0
