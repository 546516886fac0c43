"""What a network's optional instrument outputs say of one frame."""

import cv2
import numpy as np

from robustsurg_deploy.backends.protocol import NetworkOutputs
from robustsurg_deploy.runtime.instruments.shapes import Grid
from robustsurg_deploy.support.arrays import Array

MIN_PEAK = 0.45
PEAK_WINDOW = np.ones((5, 5), np.uint8)


class HeadMaps:
    """Each array has a value, or a row, for each cell of the grid."""

    def __init__(self, outputs: NetworkOutputs, grid: Grid, names: list[str]) -> None:
        def on_grid(planes: Array) -> Array:
            resized = cv2.resize(planes.transpose(1, 2, 0), grid.size[::-1])
            return resized.reshape(len(grid.points), -1)

        assert outputs.heads is not None and outputs.kinds is not None
        assert outputs.offsets is not None
        coarse = 1 / (1 + np.exp(-outputs.heads[0].clip(-20, 20)))
        self.heat = on_grid(coarse)[:, 0]
        self.kinds = on_grid(outputs.kinds[0])
        self.naming_weights = 0.1 + self.heat  # a head shows the kind best
        self.votes = grid.points + on_grid(outputs.offsets[0]) * grid.extent  # for its head
        heat = coarse[0]
        rows, columns = np.nonzero((heat > MIN_PEAK) & (heat == cv2.dilate(heat, PEAK_WINDOW)))
        self.peaks = (np.stack([columns, rows], axis=1) + 0.5) / heat.shape[::-1] * grid.extent
        self._names = names

    def kind_of(self, cells: Array) -> str:
        return self._names[(self.naming_weights[cells] @ self.kinds[cells]).argmax()]

    def nearest_peak(self, cells: Array) -> Array:
        """For each of the cells, the peak that it votes for."""
        return np.square(self.votes[cells, None] - self.peaks).sum(axis=2).argmin(axis=1)
