"""Whether a frame's feature statistics are like those of the training frames."""

import base64
from collections.abc import Sequence

import numpy as np

from robustsurg_deploy.arrays import Array
from robustsurg_deploy.description import FamiliarityStatistics

AXES = 24
FOLDS = 5
QUANTILE = 0.99  # of frames from videos left out of the fit
FLOOR = 1e-3


class Gaussian:
    """Full covariance along the main axes, and one shared variance for the rest."""

    def __init__(self, stored: FamiliarityStatistics) -> None:
        self._stored = stored
        rows = np.frombuffer(base64.b64decode(stored.rows), "<f4")
        rows = rows.reshape(-1, stored.stop - stored.start)
        self._centre, self._scale, self._axes = rows[0], rows[1], rows[2:]
        self._excess = 1 / np.array(stored.variances) - 1 / stored.residual_variance

    def distance(self, statistics: Array) -> Array:
        """Squared Mahalanobis distance over the threshold, for one vector or a stack."""
        stored = self._stored
        offset = (statistics[..., stored.start : stored.stop] - self._centre) / self._scale
        along = np.einsum("...d,ad->...a", offset, self._axes)
        total = (offset**2).sum(axis=-1) / stored.residual_variance
        return (total + (along**2 * self._excess).sum(axis=-1)) / stored.threshold


class Familiarity:
    def __init__(self, stored: Sequence[FamiliarityStatistics]) -> None:
        self.gaussians = [Gaussian(each) for each in stored]

    def __call__(self, statistics: Array) -> bool | None:
        """None for a model that stores no statistics."""
        if not self.gaussians:
            return None
        return all(gaussian.distance(statistics) <= 1 for gaussian in self.gaussians)


def fit(statistics: Array, videos: Sequence[str], part: slice) -> FamiliarityStatistics:
    """Fit to NxD training statistics. The threshold is set on videos left out in turn."""
    groups = np.unique(videos, return_inverse=True)[1]
    folds = (groups if groups.max() else np.arange(len(videos))) % FOLDS
    unseen = [
        Gaussian(_fit_shape(statistics[folds != fold], part, 1)).distance(statistics[folds == fold])
        for fold in np.unique(folds)
    ]
    return _fit_shape(statistics, part, max(FLOOR, np.quantile(np.concatenate(unseen), QUANTILE)))


def _fit_shape(statistics: Array, part: slice, threshold: float) -> FamiliarityStatistics:
    values = statistics[:, part].astype(np.float64)
    centre, spread = values.mean(axis=0), values.std(axis=0)
    scale = spread + 0.1 * spread.mean() + FLOOR  # so that a dead channel cannot dominate
    _, singular, axes = np.linalg.svd((values - centre) / scale, full_matrices=False)
    count, variances = min(AXES, len(singular) // 4), singular**2 / len(values)
    return FamiliarityStatistics(
        start=part.start,
        stop=part.stop,
        threshold=threshold,
        residual_variance=variances[count:].sum() / (len(centre) - count) + FLOOR,
        rows=base64.b64encode(
            np.vstack([centre, scale, axes[:count]]).astype("<f4").tobytes()
        ).decode(),
        variances=(variances[:count] + FLOOR).tolist(),
    )
