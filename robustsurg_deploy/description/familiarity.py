"""The fitted tests that tell unfamiliar footage."""

from robustsurg_deploy.support.settings import Strict


class DistanceTest(Strict):
    """A low-rank Gaussian over one slice of the network's `statistics` output."""

    start: int
    stop: int
    rows: str  # base64 of little-endian float32 rows: centre, scale, axes
    variances: tuple[float, ...]  # along the axes
    residual_variance: float
    threshold: float = 0  # a frame that scores above it is unfamiliar


class ColourTest(Strict):
    """A linear score over the first statistics, high for colours or scenes unlike tissue."""

    weights: tuple[float, ...]
    bias: float
    threshold: float = 0
