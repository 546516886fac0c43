"""What a network's outputs for instruments say of one frame."""

import functools
import math

import cv2
import numpy as np

from robustsurg_deploy.backends.protocol import NetworkOutputs
from robustsurg_deploy.runtime.instruments.grid import Grid
from robustsurg_deploy.runtime.instruments.shapes import Shape
from robustsurg_deploy.support.arrays import Array, Size

MIN_HEAT = 0.3  # with less, no head is in view
MIN_PEAK = 0.45
PEAK_WINDOW = np.ones((5, 5), np.uint8)
SHAFT_WEIGHT = 0.01  # of a cell off the head, where one on it weighs its heat squared
SHAFT_BAG_ODDS = 0.05  # 3% of m2cai16's bags have a shaft's outline, and 59% of its other kinds


class Reading:
    """What the maps say of one shape."""

    def __init__(
        self, shape: Shape, heat: Array, margin: Array, cell_kinds: Array, bag: int | None
    ) -> None:
        self.cell_kinds = cell_kinds  # KxN: for each of its cells, a probability for each kind
        # A cell fades in with its margin, so that nothing jumps when it joins an instrument.
        weights = (np.tanh(margin / 2) + 1e-6) * (SHAFT_WEIGHT + heat * heat)
        kinds = cell_kinds @ weights  # mostly by its head, which shows the kind best
        if bag is not None and shape.is_shaft:
            kinds[bag] *= SHAFT_BAG_ODDS
        self.kinds = kinds / kinds.sum()
        self.margin = float(margin @ weights / weights.sum())
        self.kind = int(kinds.argmax())
        self.head: Array | None = None  # its centre, if it is in view
        if heat.max() > MIN_HEAT:
            weights *= heat
            self.head = weights @ shape.points / weights.sum()


class HeadMaps:
    def __init__(self, outputs: NetworkOutputs, grid: Grid, margin: Array, bag: int | None) -> None:
        """`bag` is the specimen bag's place among the kinds."""
        assert outputs.heads is not None and outputs.kinds is not None
        assert outputs.offsets is not None
        heat = 0.5 + 0.5 * np.tanh(outputs.heads[0, 0] / 2)
        self._grid = grid
        self._bag = bag
        self._margin = margin.ravel()
        self._heat = cv2.resize(heat, grid.size[::-1]).ravel()
        self._nearest = _nearest_cells(grid.size, heat.shape)
        odds = np.exp(outputs.kinds[0].reshape(-1, heat.size).clip(-40, 40))
        self._kinds = odds / odds.sum(axis=0)
        self._offsets = outputs.offsets[0].reshape(2, -1)
        self._readings: dict[Shape, Reading] = {}
        self._coarse_heat = heat

    @functools.cached_property
    def peaks(self) -> Array:
        """Nx2: the centre of each head. Equal cells side by side, as INT8 gives, are one peak."""
        heat = self._coarse_heat
        is_peak = (heat > MIN_PEAK) & (heat == cv2.dilate(heat, PEAK_WINDOW))
        rows, columns = is_peak.nonzero()
        cells = list(zip(columns.tolist(), rows.tolist(), strict=True))
        places = [
            cell
            for index, cell in enumerate(cells)
            if all(math.dist(cell, earlier) > 1.5 for earlier in cells[:index])
        ]
        return (np.reshape(places, (-1, 2)) + 0.5) / heat.shape[::-1] * self._grid.extent

    def votes(self, shape: Shape) -> Array:
        """Nx2: where each of its cells puts its head."""
        offsets = self._offsets.take(self._nearest[shape.cells], axis=1)
        return shape.points + offsets.T * self._grid.extent

    def read(self, shape: Shape) -> Reading:
        if shape not in self._readings:
            cells = shape.cells
            kinds = self._kinds.take(self._nearest[cells], axis=1)
            heat, margin = self._heat[cells], self._margin[cells]
            self._readings[shape] = Reading(shape, heat, margin, kinds, self._bag)
        return self._readings[shape]


@functools.lru_cache(maxsize=8)
def _nearest_cells(grid_size: Size, map_size: Size) -> Array:
    """For each cell of the grid, the cell of a map that it lies in."""
    rows, columns = (
        (2 * np.arange(fine) + 1) * coarse // (2 * fine)
        for fine, coarse in zip(grid_size, map_size, strict=True)
    )
    return (rows[:, None] * map_size[1] + columns).ravel()
