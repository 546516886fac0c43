"""How much of the scope's picture each class covers."""

from collections.abc import Sequence

import cv2
import numpy as np

from robustsurg_deploy.drawing.paints import Paint
from robustsurg_deploy.runtime.result import Result
from robustsurg_deploy.scope.finding import ABOVE_BLACK, MAX_BLACK_LEVEL
from robustsurg_deploy.support.arrays import Array

SAMPLE_ROWS = 120


def shares_and_confidence(result: Result) -> tuple[Array, float]:
    """Each class's share of the picture, and the mean confidence there, from a grid of pixels.

    The picture is what lies within the scope's outline, less pixels that are both class 0 and
    black. So the share of class 0 is that of tissue with no name, and holds no border.
    """
    picture = result.box.scaled(1 / result.source.reduction).crop(result.source.preview)
    step = max(1, min(len(picture) // SAMPLE_ROWS, picture.shape[1]))
    pixels = cv2.resize(picture, None, None, 1 / step, 1 / step, cv2.INTER_NEAREST)
    mask = result.mask_inside(pixels.shape[:2])
    is_black = cv2.inRange(pixels, np.zeros(3), np.full(3, MAX_BLACK_LEVEL + ABOVE_BLACK, float))
    inside = result.scope.cleared(mask | cv2.bitwise_not(is_black))
    counts = cv2.calcHist([mask], [0], inside, [256], [0, 256]).ravel().astype(int)
    confidence = cv2.resize(
        result.coarse_confidence, mask.shape[::-1], None, 0, 0, cv2.INTER_NEAREST
    )
    return counts[: len(result.logits)] / max(1, counts.sum()), cv2.mean(confidence, inside)[0]


def shares_by_paint(result: Result, paints: Sequence[Paint]) -> list[float]:
    """The same shares, with those of the instruments' classes divided among their kinds."""
    by_class = shares_and_confidence(result)[0]
    mask = result.mask_inside(result.box.size)
    per_pixel = by_class / np.bincount(mask.ravel(), minlength=len(by_class)).clip(min=1)
    numbers = result.instruments.instance_map.over(mask)
    by_kind = dict.fromkeys((paint.info.name for paint in paints), 0.0)
    for each in result.instruments.detections:
        own = per_pixel * np.bincount(mask[numbers == each.number], minlength=len(by_class))
        by_kind[each.name] += own.sum()
        by_class = np.maximum(by_class - own, 0)
    return [
        float(by_class[list(each.class_ids)].sum() + by_kind[each.info.name]) for each in paints
    ]
