"""Follow the scope's picture through a video."""

import cv2
import numpy as np

from robustsurg_deploy.scope.finding import find_scope, probe
from robustsurg_deploy.scope.geometry import Box, Scope, hull_of
from robustsurg_deploy.support.arrays import Array, Image

AREA_SLACK = 0.02  # of the outline's area
SAME_SHARE = 0.002  # of the probes; if fewer have changed sides, the scope is not looked for again


class SteadyFraming:
    """Follows the picture through a video: grows at once, shrinks only after `patience` frames.

    A dark moment therefore does not zoom the model in, and jitter does not move its input.
    """

    def __init__(self, patience: int = 25, tolerance: float = 0.015) -> None:
        self._patience = patience
        self._tolerance = tolerance
        self._shape: tuple[int, ...] = ()
        self.scope = Scope(Box(0, 0, 0, 0))
        self._found = self.scope
        self._lit: Array = np.zeros(0, bool)
        self._smaller: list[Scope] = []

    def update(self, frame: Image) -> Box:
        probes = probe(frame)
        is_new = frame.shape != self._shape
        if is_new or np.count_nonzero(probes.lit != self._lit) > SAME_SHARE * self._lit.size:
            self._found = find_scope(frame, probes)
            self._lit = probes.lit
        found = self._found
        slack = self._tolerance * max(frame.shape[:2])
        grown = _union([found, self.scope])
        if is_new:
            self._shape = frame.shape
            self.scope = found
            self._smaller = []
        elif _differ(grown, self.scope, slack, AREA_SLACK) or grown.hides != self.scope.hides:
            self.scope = grown
            self._smaller = []
        elif not _differ(found, self.scope, 2 * slack, 2 * AREA_SLACK):
            self._smaller = []
        else:
            self._smaller.append(found)
            if len(self._smaller) >= self._patience:
                self.scope = _union(self._smaller)
                self._smaller = []
        return self.scope.box


def _union(scopes: list[Scope]) -> Scope:
    tops, lefts, bottoms, rights = zip(*(scope.box for scope in scopes), strict=True)
    box = Box(min(tops), min(lefts), max(bottoms), max(rights))
    if any(scope.outline is None and scope.box == box for scope in scopes):
        return Scope(box)
    outline = hull_of(np.concatenate([scope.corners for scope in scopes]))
    return Scope(box, outline, any(scope.hides for scope in scopes))


def _differ(first: Scope, second: Scope, pixels: float, share: float) -> bool:
    distance = max(abs(a - b) for a, b in zip(first.box, second.box, strict=True))
    areas = [cv2.contourArea(scope.corners) for scope in (first, second)]
    return distance > pixels or abs(areas[0] - areas[1]) > share * max(areas)
