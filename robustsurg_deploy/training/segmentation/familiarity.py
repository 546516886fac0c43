"""Fit the tests behind `result.familiar`, on training frames alone."""

import base64
import functools
from collections.abc import Callable

import numpy as np

from robustsurg_deploy.description.familiarity import ColourTest, DistanceTest
from robustsurg_deploy.runtime.familiarity import scorer
from robustsurg_deploy.support.arrays import Array
from robustsurg_deploy.training.segmentation.observations import Observations

Test = DistanceTest | ColourTest
AXES = 24
FOLDS = 5
RIDGE = 0.01
FLOOR = 1e-3
QUANTILE = 0.99  # each test passes this share of every set, in videos left out of its fit
LEAST_SHARE = 0.005  # of the frames; a smaller set's strangest frame would set the threshold


def fit_familiarity(seen: Observations) -> tuple[Test, ...]:
    """A distance test for each place, and a linear test for each kind of unfamiliar example."""
    usual = seen.usual
    groups = np.unique(seen.videos, return_inverse=True)[1]
    folds = (groups if groups.max() else np.arange(len(usual))) % FOLDS
    sources, sizes = np.unique(seen.sets, return_counts=True)
    deciding = sources[sizes >= LEAST_SHARE * len(usual)]

    def with_threshold(fit: Callable[..., Test], *sets: Array) -> Test:
        unseen = np.zeros(len(usual))
        for fold in np.unique(folds):
            test = fit(*(each[folds != fold] for each in sets))
            unseen[folds == fold] = scorer(test)(usual[folds == fold])
        levels = [np.quantile(unseen[seen.sets == each], QUANTILE) for each in deciding]
        # A linear score's own midpoint, 0, is never made stricter.
        return fit(*sets).model_copy(update={"threshold": float(max(0, *levels))})

    by_colour = functools.partial(_fit_linear, seen.colour_stop)
    by_content = functools.partial(_fit_linear, usual.shape[1])
    return (
        *(with_threshold(functools.partial(_fit_distance, place), usual) for place in seen.places),
        *(with_threshold(by_colour, usual, twins) for twins in seen.miscoloured),
        *(with_threshold(by_content, usual, strangers) for strangers in seen.strangers),
    )


def _centre_and_scale(values: Array) -> tuple[Array, Array]:
    spread = values.std(axis=0)
    return values.mean(axis=0), spread + 0.1 * spread.mean() + FLOOR  # tames dead channels


def _fit_distance(part: slice, usual: Array) -> DistanceTest:
    centre, scale = _centre_and_scale(usual[:, part])
    _, singular, axes = np.linalg.svd((usual[:, part] - centre) / scale, full_matrices=False)
    count, variances = min(AXES, len(singular) // 4), singular**2 / len(usual)
    rows = np.vstack([centre, scale, axes[:count]]).astype("<f4")
    return DistanceTest(
        start=part.start,
        stop=part.stop,
        rows=base64.b64encode(rows.tobytes()).decode(),
        variances=(variances[:count] + FLOOR).tolist(),
        residual_variance=variances[count:].sum() / (len(centre) - count) + FLOOR,
    )


def _fit_linear(stop: int, usual: Array, strange: Array) -> ColourTest:
    """Ridge regression to -0.5 for usual frames and 0.5 for their twins."""
    values = np.vstack([usual, strange])[:, :stop]
    centre, scale = _centre_and_scale(values)
    scaled, targets = (values - centre) / scale, np.repeat([-0.5, 0.5], len(usual))
    gram = scaled.T @ scaled + RIDGE * len(values) * np.eye(stop)
    weights = np.linalg.solve(gram, scaled.T @ targets) / scale
    return ColourTest(weights=weights.tolist(), bias=float(-centre @ weights))
