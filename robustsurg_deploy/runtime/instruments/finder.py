"""From a frame's logits to its instruments, with the network's own maps of them if it has any."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from robustsurg_deploy.backends.protocol import NetworkOutputs
from robustsurg_deploy.description.architecture import SegmentationArchitecture
from robustsurg_deploy.description.model import ModelDescription
from robustsurg_deploy.description.vocabulary import SPECIMEN_BAG
from robustsurg_deploy.runtime.instruments import shapes
from robustsurg_deploy.runtime.instruments.heads import HeadMaps
from robustsurg_deploy.runtime.instruments.naming import Namer
from robustsurg_deploy.runtime.instruments.shapes import Grid, Shape
from robustsurg_deploy.support.arrays import Array

MAX_GRID = (64, 96)
MAX_PIECES = 12
# Areas are in squares of the picture's width.
MIN_PIECE, MIN_FOLLOWED, MIN_SURE = 0.0005, 0.001, 0.008
MIN_SURE_ALONE = 0.01  # for one that does not come in from the rim
MIN_HEADLESS, MAX_SHAFT_WIDTH = 0.02, 0.3
SURE_CONFIDENCE, SURE_HEAT = 0.8, 0.3
SAME_HEAD = 0.08  # two parts whose votes for their head are nearer than this are one
SAME_HEAD_AND_KIND = 0.2  # the same for parts of one kind, such as open jaws
# How far back from its end the cells that place the tip reach, without a head and with one.
TIP_REACH, HEAD_REACH = 0.035, 0.14


@dataclass(frozen=True)
class Sighting:
    shape: Shape
    tip: Array
    beliefs: Array  # in each of the finder's `names`
    confidence: float
    class_id: int
    is_sure: bool  # if not, it counts only where a track expects it


def instrument_margin(logits: Array, class_ids: list[int]) -> Array:
    """By how much the best instrument class leads the best of the others."""
    others = np.ones(len(logits), bool)
    others[class_ids] = False
    return logits[class_ids].max(axis=0) - logits[others].max(axis=0, initial=-1e4)


class Finder:
    def __init__(self, description: ModelDescription) -> None:
        architecture = description.architecture
        assert isinstance(architecture, SegmentationArchitecture)
        self.class_ids, self._has_maps = (
            description.class_ids("instrument"),
            bool(architecture.kinds),
        )
        self.namer = Namer(description)
        self.names = self.namer.kinds

    def grid_size(self, logits: Array) -> tuple[int, int]:
        return min(logits.shape[1], MAX_GRID[0]), min(logits.shape[2], MAX_GRID[1])

    def __call__(
        self, logits: Array, outputs: NetworkOutputs, grid: Grid, before: Sequence[Shape] = ()
    ) -> list[Sighting]:
        """Largest first. `before` holds the previous frame's instruments."""
        if not self.class_ids:
            return []
        if logits.shape[1:] != grid.size:
            logits = np.stack([cv2.resize(plane, grid.size[::-1]) for plane in logits])
        margin = instrument_margin(logits, self.class_ids)
        if not (pieces := _pieces((margin > 0) * grid.inside, grid)):
            return []
        maps = HeadMaps(outputs, grid, self.names) if self._has_maps else None
        parts = [part for piece in pieces for part in _separated(piece, maps, before)]
        classes = logits[self.class_ids].reshape(len(self.class_ids), -1).T
        return [
            self._describe(shape, margin.ravel(), classes, maps)
            for shape in _rejoined(parts, maps)
            if shape.area >= MIN_FOLLOWED
        ]

    def _describe(
        self, shape: Shape, margin: Array, classes: Array, maps: HeadMaps | None
    ) -> Sighting:
        cells = shape.cells
        sureness = 1 / (1 + np.exp(-margin[cells]))
        weights, heat = sureness - 0.5, 0.0  # so that a cell joins and leaves without a jump
        if maps:
            heat = float(maps.heat[cells].max())
            on_head = weights * maps.heat[cells] ** 2
            if heat > SURE_HEAT and shape.along @ on_head < 0 and not shape.enters:
                shape.turn()
            beliefs = _softmax(_mean(maps.kinds[cells], weights * maps.naming_weights[cells]))
            weights = on_head + 1e-4 * weights
        else:
            beliefs = np.bincount(classes[cells].argmax(axis=1), None, len(self.names)) / len(cells)
        reach = HEAD_REACH if heat > SURE_HEAT else TIP_REACH
        tip = _mean(shape.points, weights * np.exp((shape.along - shape.along.max()) / reach))
        confidence = float(sureness.mean())
        is_sure = confidence >= SURE_CONFIDENCE and _is_plausible(shape, heat if maps else None)
        class_id = self.class_ids[classes[cells].sum(axis=0).argmax()]
        return Sighting(shape, tip, beliefs, confidence, class_id, is_sure)


def _is_plausible(shape: Shape, heat: float | None) -> bool:
    """`heat` is its head's, or None if the network finds no heads."""
    if heat is None:
        return shape.area >= (MIN_SURE if shape.enters else MIN_SURE_ALONE)
    if heat > SURE_HEAT:
        return shape.area >= MIN_SURE
    # With no head only a shaft counts, not a trocar's wall.
    return shape.is_long and shape.width < MAX_SHAFT_WIDTH and shape.area >= MIN_HEADLESS


def _pieces(is_instrument: Array, grid: Grid) -> list[Shape]:
    _, labels, stats, _ = cv2.connectedComponentsWithStats(is_instrument)
    areas = stats[1:, cv2.CC_STAT_AREA] * grid.cell_area
    largest = [index for index in np.argsort(-areas)[:MAX_PIECES] if areas[index] >= MIN_PIECE]
    return [Shape(grid, np.flatnonzero(labels == index + 1)) for index in largest]


def _separated(piece: Shape, maps: HeadMaps | None, before: Sequence[Shape]) -> list[Shape]:
    by_shape = shapes.separated(piece, before)
    if len(by_shape) > 1 or maps is None or len(maps.peaks) < 2:
        return by_shape
    chosen = maps.nearest_peak(piece.cells)
    counts = np.bincount(chosen)
    peaks = np.flatnonzero(counts > max(MIN_SURE / piece.grid.cell_area, 0.1 * counts.sum()))
    if len(peaks) < 2:
        return by_shape
    votes = maps.votes[piece.cells, None]
    chosen = np.square(votes - maps.peaks[peaks]).sum(axis=2).argmin(axis=1)
    parts = [piece.part(chosen == index) for index in range(len(peaks)) if (chosen == index).any()]
    # A second peak on one shaft is a joint. Each instrument has its own way in; a bag needs none.
    are_whole = all(each.enters or maps.kind_of(each.cells) == SPECIMEN_BAG for each in parts)
    return parts if len(parts) > 1 and are_whole else by_shape


def _rejoined(parts: list[Shape], maps: HeadMaps | None) -> list[Shape]:
    """Each part joins the first larger one that it belongs to."""
    whole: list[Shape] = []
    for part in sorted(parts, key=lambda each: -each.area):
        for index, main in enumerate(whole):
            if shapes.continues(main, part) or (maps and _share_a_head(main, part, maps)):
                whole[index] = shapes.joined(main, part)
                break
        else:
            whole.append(part)
    return whole


def _share_a_head(main: Shape, part: Shape, maps: HeadMaps) -> bool:
    kinds = {maps.kind_of(each.cells) for each in (main, part)}
    if kinds == {SPECIMEN_BAG}:  # it has no shape to go by, and there is only one
        return True
    heads = [maps.votes[each.cells].mean(axis=0) for each in (main, part)]
    reach = SAME_HEAD_AND_KIND if len(kinds) == 1 else SAME_HEAD
    return math.dist(*heads) < reach and not shapes.enter_apart(main, part)


def _mean(rows: Array, weights: Array) -> Array:
    weights = weights + 1e-20
    return weights @ rows / weights.sum()


def _softmax(logits: Array) -> Array:
    raised = np.exp(logits - logits.max())
    return raised / raised.sum()
