"""Whether a frame's feature statistics are like those of the training frames."""

import base64
from collections.abc import Callable, Sequence

import numpy as np

from robustsurg_deploy.description.familiarity import ColourTest, DistanceTest
from robustsurg_deploy.runtime.doubt import Doubt
from robustsurg_deploy.support.arrays import Array

DOUBT_RATE = 8  # seconds of distrust for each second of unfamiliar frames
MAX_DOUBT_S = 2.0


def scorer(test: DistanceTest | ColourTest) -> Callable[[Array], Array]:
    """A function from statistics, one vector or a stack, to how strange they are."""
    if isinstance(test, ColourTest):
        weights = np.array(test.weights)
        return lambda statistics: (
            (statistics[..., : len(weights)] * weights).sum(axis=-1) + test.bias
        )
    rows = np.frombuffer(base64.b64decode(test.rows), "<f4").reshape(-1, test.stop - test.start)
    centre = rows[0]
    scale = rows[1]
    axes = rows[2:]
    excess = 1 / np.array(test.variances) - 1 / test.residual_variance

    def squared_mahalanobis(statistics: Array) -> Array:
        offset = (statistics[..., test.start : test.stop] - centre) / scale
        along = np.einsum("...d,ad->...a", offset, axes)
        return (offset**2).sum(axis=-1) / test.residual_variance + (along**2 * excess).sum(axis=-1)

    return squared_mahalanobis


class Familiarity:
    def __init__(self, tests: Sequence[DistanceTest | ColourTest]) -> None:
        self._tests = [(scorer(test), test.threshold) for test in tests]

    def __call__(self, statistics: Array) -> bool | None:
        """None for a model that stores no tests."""
        if not self._tests:
            return None
        return all(score(statistics) <= threshold for score, threshold in self._tests)


class SteadyFamiliarity:
    """A video's verdicts, without the flicker of footage that lies at a test's threshold.

    An unfamiliar frame counts at once. Trust comes back later, the longer it was lost.
    """

    def __init__(self) -> None:
        self._doubt = Doubt(DOUBT_RATE, MAX_DOUBT_S)

    def __call__(self, familiar: bool | None, time: float) -> bool | None:
        return False if self._doubt(familiar is False, time) else familiar
