"""Score instruments' tips against the far ends of the instruments in true masks."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np

from robustsurg_deploy.runtime.instruments.instrument import Instrument
from robustsurg_deploy.scope.geometry import Scope
from robustsurg_deploy.support.arrays import Array

# Lengths are in widths of the scope's picture.
MIN_LENGTH = 0.2
MIN_ELONGATION = 2.5
MIN_FILL = 0.6  # of the rectangle around it; open jaws and two that touch fill less
RIM = 0.03
END_DEPTH = 0.01  # the end is the middle of the pixels within this of the farthest
MIN_COVER = 0.25  # of a true instrument, for one of the model's to count as it


@dataclass(frozen=True)
class TrueEnd:
    mask: Array
    end: Array  # x, y in the frame's pixels


def true_ends(is_instrument: Array, scope: Scope) -> list[TrueEnd]:
    """Those of plain, long instruments with one end at the rim, which leave no doubt."""
    width = scope.box.size[1]
    inside = np.zeros(is_instrument.shape, np.uint8)
    scope.box.crop(inside)[:] = scope.cleared(np.ones(scope.box.size, np.uint8))
    depth = cv2.distanceTransform(np.pad(inside, 1), cv2.DIST_L2, 3)[1:-1, 1:-1] / width
    count, labels = cv2.connectedComponents(is_instrument.astype(np.uint8))
    ends = []
    for label in range(1, count):
        mask = labels == label
        points = np.argwhere(mask)[:, ::-1]
        centred = (points - points.mean(axis=0)) / width
        across, along = (centred @ np.linalg.eigh(centred.T @ centred)[1]).T
        length, breadth = np.ptp(along), np.ptp(across)
        is_long = length >= max(MIN_LENGTH, MIN_ELONGATION * breadth)
        if not is_long or len(points) / width**2 < MIN_FILL * length * breadth:
            continue
        sides = along < along.min() + END_DEPTH, along > along.max() - END_DEPTH
        free = [side for side in sides if depth[mask][side].min() > RIM]
        if len(free) == 1:
            ends.append(TrueEnd(mask, points[free[0]].mean(axis=0)))
    return ends


@dataclass
class TipErrors:
    errors: list[float] = field(default_factory=list)
    missed: int = 0

    def add(self, instruments: Sequence[Instrument], is_instrument: Array, scope: Scope) -> None:
        """Each true instrument is compared with the one that covers most of it."""
        for true in true_ends(is_instrument, scope):
            covers = [each.mask[true.mask].mean() for each in instruments]
            if max(covers, default=0) < MIN_COVER:
                self.missed += 1
                continue
            tip = instruments[int(np.argmax(covers))].tip
            self.errors.append(math.dist(tip, true.end) / scope.box.size[1])

    def summary(self) -> dict[str, float]:
        """Errors are percentages of the picture's width."""
        median, tail = np.percentile(100 * np.array(self.errors), [50, 90]).round(2).tolist()
        return {
            "instruments": len(self.errors) + self.missed,
            "missed": self.missed,
            "median_error": median,
            "error_at_90th_percentile": tail,
        }
