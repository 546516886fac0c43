"""What a network's outputs for instruments say of one frame."""

import cv2
import numpy as np

from robustsurg_deploy.backends.protocol import NetworkOutputs
from robustsurg_deploy.runtime.instruments.grid import Grid
from robustsurg_deploy.runtime.instruments.shapes import Shape
from robustsurg_deploy.support.arrays import Array

MIN_HEAT = 0.3  # with less, no head is in view
MIN_PEAK = 0.45
PEAK_WINDOW = np.ones((5, 5), np.uint8)
SHAFT_WEIGHT = 0.01  # of a cell off the head, where one on it weighs its heat squared


class HeadMaps:
    """Each array but `peaks` has a value, or a row, for each cell of the grid."""

    def __init__(self, outputs: NetworkOutputs, grid: Grid, margin: Array) -> None:
        def on_grid(planes: Array) -> Array:
            resized = cv2.resize(planes.transpose(1, 2, 0), grid.size[::-1])
            return resized.reshape(len(grid.points), -1)

        assert outputs.heads is not None and outputs.kinds is not None
        assert outputs.offsets is not None
        coarse = 1 / (1 + np.exp(-outputs.heads[0].clip(-20, 20)))
        self.heat = on_grid(coarse)[:, 0]
        odds = np.exp(outputs.kinds[0] - outputs.kinds[0].max(axis=0))
        self.kinds = on_grid(odds / odds.sum(axis=0))
        self.votes = grid.points + on_grid(outputs.offsets[0]) * grid.extent  # for its head
        # A cell fades in with its margin, so that nothing jumps when it joins an instrument.
        self._weights = (np.tanh(margin.ravel() / 2) + 1e-6) * (SHAFT_WEIGHT + self.heat**2)
        heat = coarse[0]
        rows, columns = np.nonzero((heat > MIN_PEAK) & (heat == cv2.dilate(heat, PEAK_WINDOW)))
        self.peaks = (np.stack([columns, rows], axis=1) + 0.5) / heat.shape[::-1] * grid.extent

    def kinds_of(self, shape: Shape) -> Array:
        """A probability for each kind, mostly by its head, which shows the kind best."""
        weights = self._weights[shape.cells]
        return weights @ self.kinds[shape.cells] / weights.sum()

    def shows_head(self, shape: Shape) -> bool:
        return bool(self.heat[shape.cells].max() > MIN_HEAT)

    def head_of(self, shape: Shape) -> Array:
        weights = self._weights[shape.cells] * self.heat[shape.cells]
        return weights @ shape.points / weights.sum()
