"""The cells on which instruments are sought. Lengths are in widths of the scope's picture."""

import math

import cv2
import numpy as np

from robustsurg_deploy.scope.geometry import Scope
from robustsurg_deploy.support.arrays import Array, Size

RIM = 0.035  # nearer than this to the outside counts as touching it


def _centres(size: Size, step_x: float, step_y: float) -> Array:
    """Nx2: the (x, y) of each cell, row by row."""
    centres = np.empty((*size, 2), np.float32)
    centres[..., 0] = (np.arange(size[1]) + 0.5) * step_x
    centres[..., 1] = (np.arange(size[0])[:, None] + 0.5) * step_y
    return centres.reshape(-1, 2)


class Grid:
    """Cells over a scope's box, with their true positions."""

    def __init__(self, size: Size, scope: Scope, pixel_aspect: float) -> None:
        height, width = scope.box.size
        self.size, self.extent = size, np.array([1, height / (width * pixel_aspect)], np.float32)
        steps = self.extent / size[::-1]
        self.cell_area, self.step = float(steps.prod()), float(steps.max())
        self.points = _centres(size, *steps.tolist())
        self.inside = scope.cleared(np.ones(size, np.uint8))
        bordered = cv2.copyMakeBorder(self.inside, 1, 1, 1, 1, cv2.BORDER_CONSTANT)
        depth = cv2.distanceTransform(bordered, cv2.DIST_L2, 3)[1:-1, 1:-1]
        self.depth = (depth.ravel() - 0.5) * math.sqrt(self.cell_area)  # from the rim
        self.inside_cells = int(np.count_nonzero(self.inside))
        self.rim_cells = max(1, int(np.count_nonzero((self.depth > 0) & (self.depth < RIM))))
        self._corner = np.array([scope.box.left, scope.box.top]) - 0.5
        self._pixels = np.array([width, height]) / self.extent

    def in_frame(self, points: Array) -> list[tuple[float, float]]:
        """Nx2 positions, in the frame's pixels."""
        return [(x, y) for x, y in np.maximum(points * self._pixels + self._corner, 0).tolist()]
