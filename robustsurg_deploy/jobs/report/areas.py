"""How much of the scope's picture each class covers."""

import numpy as np

from robustsurg_deploy.arrays import Array
from robustsurg_deploy.runtime.result import Result
from robustsurg_deploy.scope import ABOVE_BLACK, MAX_BLACK_LEVEL

SAMPLE_ROWS = 120


def shares_and_confidence(result: Result) -> tuple[Array, float]:
    """Each class's share of the picture, and the mean confidence there, from a grid of pixels.

    The picture is what lies within the scope's outline, less pixels that are both class 0 and
    black. So the share of class 0 is that of tissue with no name, and holds no border.
    """
    picture = result.box.scaled(1 / result.source.reduction).crop(result.source.preview)
    step = max(1, len(picture) // SAMPLE_ROWS)
    pixels = picture[::step, ::step]
    mask = result.mask_inside(pixels.shape[:2])
    inside = mask != 0
    inside[~inside] = pixels[~inside].max(axis=1) > MAX_BLACK_LEVEL + ABOVE_BLACK
    inside &= result.scope.cleared(np.ones(mask.shape, np.uint8)) > 0
    rows, columns = (
        np.arange(fine) * coarse // fine
        for fine, coarse in zip(mask.shape, result.logits.shape[1:], strict=True)
    )
    count = max(1, int(inside.sum()))
    confidence = result.coarse_confidence[np.ix_(rows, columns)][inside].sum() / count
    return np.bincount(mask[inside], minlength=len(result.logits)) / count, float(confidence)
