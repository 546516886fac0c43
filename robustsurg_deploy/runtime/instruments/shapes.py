"""The geometry of instruments, which are long, straight, and come in from the picture's rim.

Positions and lengths are in widths of the scope's picture.
"""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from robustsurg_deploy.scope.geometry import Scope
from robustsurg_deploy.support.arrays import Array, Size

RIM = 0.035  # nearer than this to the outside counts as touching it
PLAIN_FILL = 0.8  # of the rectangle with the same spreads; a shape that fills less may be two
MIN_ELONGATION = 1.8
MIN_ANGLE = math.radians(14)  # between two that touch or cross
MAX_WAIST = 0.5  # of the width on either side, where two meet tip to tip
MAX_GAP = 0.3  # that tissue may hide of one instrument
ANGLES = np.linspace(0, np.pi, 30, endpoint=False)
NORMALS = np.array([np.cos(ANGLES), np.sin(ANGLES)], np.float32)


class Grid:
    """Cells over a scope's box, with their true positions."""

    def __init__(self, size: Size, scope: Scope, pixel_aspect: float) -> None:
        height, width = scope.box.size
        self.size, self.extent = size, np.array([1, height / (width * pixel_aspect)], np.float32)
        steps = self.extent / size[::-1]
        self.cell_area, self.step = float(steps.prod()), float(steps.max())
        rows, columns = np.indices(size).reshape(2, -1)
        self.points = ((np.stack([columns, rows], axis=1) + 0.5) * steps).astype(np.float32)
        self.inside = scope.cleared(np.ones(size, np.uint8))
        depth = cv2.distanceTransform(np.pad(self.inside, 1), cv2.DIST_L2, 3)[1:-1, 1:-1]
        self.depth = (depth.ravel() - 0.5) * math.sqrt(self.cell_area)  # from the rim
        self._corner = np.array([scope.box.left, scope.box.top])
        self._pixels = np.array([width, height]) / self.extent

    def in_frame(self, points: Array) -> list[tuple[float, float]]:
        """Nx2 positions, in the frame's pixels."""
        return [(x, y) for x, y in (self._corner + points * self._pixels - 0.5).clip(0).tolist()]


class Shape:
    """Some cells of a grid. The axis points away from the rim, towards the working end."""

    def __init__(self, grid: Grid, cells: Array) -> None:
        self.grid, self.cells, self.points = grid, cells, grid.points[cells]
        self.area, self.centre = len(cells) * grid.cell_area, self.points.sum(axis=0) / len(cells)
        offsets, depth = self.points - self.centre, grid.depth[cells]
        (xx, xy), (_, yy) = (offsets.T @ offsets / len(cells)).tolist()
        angle, gap = math.atan2(2 * xy, xx - yy) / 2, math.hypot(xx - yy, 2 * xy)
        self.length, self.width = (
            math.sqrt(max(0, 6 * (xx + yy + side * gap)) + grid.cell_area) for side in (1, -1)
        )
        self.axis = np.array([math.cos(angle), math.sin(angle)], np.float32)
        self.along, self.at_rim = offsets @ self.axis, depth < RIM
        self.enters = bool(self.at_rim.any())
        if self.along @ np.minimum(depth, depth.min() + 0.15) < 0:
            self.turn()

    def turn(self) -> None:
        self.axis, self.along = -self.axis, -self.along

    @property
    def is_long(self) -> bool:
        return self.length > MIN_ELONGATION * self.width

    @property
    def rear(self) -> Array:
        return self.centre + self.along.min() * self.axis

    def part(self, chosen: Array) -> "Shape":
        return Shape(self.grid, self.cells[chosen])

    def distances(self, points: Array) -> Array:
        """From the outline of a rod of its width, whose round end reaches as far as it does."""
        offsets, radius = points - self.centre, self.width / 2
        along = (offsets @ self.axis).clip(self.along.min(), max(0, self.along.max() - radius))
        return np.hypot(*(offsets - along[:, None] * self.axis).T) - radius


def joined(first: Shape, second: Shape) -> Shape:
    return Shape(first.grid, np.concatenate([first.cells, second.cells]))


def enter_apart(first: Shape, second: Shape) -> bool:
    """Whether each comes in from its own place on the rim."""
    if not (first.enters and second.enters):
        return False
    ours, theirs = (each.points[each.at_rim] for each in (first, second))
    if math.dist(ours.mean(axis=0), theirs.mean(axis=0)) <= max(first.width, second.width):
        return False
    return bool(np.abs(ours[:, None] - theirs).sum(axis=2).min() > 2.5 * first.grid.step)


def continues(main: Shape, piece: Shape) -> bool:
    """Whether a piece lies in line with a larger one, as when tissue covers what is between."""
    offset = piece.centre - main.centre
    gap = abs(offset @ main.axis) - (main.length + piece.length) / 2
    if gap > MAX_GAP or enter_apart(main, piece):
        return False
    both = joined(main, piece)
    return both.is_long and both.width < 1.25 * max(main.width, piece.width) + main.grid.step


def separated(shape: Shape, before: Sequence[Shape] = ()) -> list[Shape]:
    """The shape as two instruments, if it is two that touch or cross; else as itself.

    `before` holds the previous frame's instruments, on a grid of the same size.
    """
    if not shape.enters or shape.length < 0.25:
        return [shape]
    is_plain = shape.area > PLAIN_FILL * shape.length * shape.width
    pair = _cut_at_waist(shape) or _as_before(shape, before)
    pair = pair or (None if is_plain else _two_strips(shape))
    return list(pair) if pair and enter_apart(*pair) else [shape]


def _as_before(shape: Shape, before: Sequence[Shape]) -> tuple[Shape, Shape] | None:
    """Divided between the two earlier instruments that it mostly covers."""
    if len(before) < 2:
        return None
    filled = np.zeros(len(shape.grid.points), bool)
    filled[shape.cells] = True
    covered = [each for each in before if each.is_long and filled[each.cells].mean() > 0.5]
    pair = _nearest_of(shape, (covered[0], covered[1])) if len(covered) == 2 else None
    return pair if pair and pair[0].is_long and pair[1].is_long else None


def _nearest_of(shape: Shape, rods: tuple[Shape, Shape]) -> tuple[Shape, Shape] | None:
    """Each cell goes to the nearer of two rods, unless that leaves one of them very few."""
    first, second = (each.distances(shape.points) for each in rods)
    is_first = first < second
    return (shape.part(is_first), shape.part(~is_first)) if 0.1 < is_first.mean() < 0.9 else None


def _two_strips(shape: Shape) -> tuple[Shape, Shape] | None:
    filled = np.zeros(shape.grid.size, np.uint8)
    filled.flat[shape.cells] = 1
    deepest = cv2.distanceTransform(np.pad(filled, 1), cv2.DIST_L2, 3).max()
    width = 1.6 * deepest * math.sqrt(shape.grid.cell_area)
    is_first = _fullest_strip(shape.points, width, shape.grid.step)
    if (~is_first).mean() < 0.15:
        return None
    rest = shape.part(~is_first)
    strips = shape.part(is_first), rest.part(_fullest_strip(rest.points, width, shape.grid.step))
    rough = _nearest_of(shape, strips)
    if not (pair := rough and _nearest_of(shape, rough)):
        return None
    is_angled = abs(pair[0].axis @ pair[1].axis) < math.cos(MIN_ANGLE)
    return pair if is_angled and pair[0].is_long and pair[1].is_long else None


def _fullest_strip(points: Array, width: float, step: float) -> Array:
    """Which points lie in the straight band of this width that holds the most."""
    across = points @ NORMALS
    bins, span = ((across - across.min(axis=0)) / step).astype(int), max(2, round(width / step))
    count = bins.max() + span + 1
    filled = np.bincount(
        (bins + 1 + count * np.arange(len(ANGLES))).ravel(), None, count * len(ANGLES)
    )
    totals = filled.reshape(-1, count).cumsum(axis=1)
    held = totals[:, span:] - totals[:, :-span]
    angle, start = np.unravel_index(held.argmax(), held.shape)
    return (bins[:, angle] >= start) & (bins[:, angle] < start + span)


def _cut_at_waist(shape: Shape) -> tuple[Shape, Shape] | None:
    if np.ptp(shape.along[shape.at_rim]) < 0.7 * shape.length:
        return None
    slices = ((shape.along - shape.along.min()) / (np.ptp(shape.along) + 1e-6) * 20).astype(int)
    widths = np.bincount(slices)
    waist = 4 + int(widths[4:-4].argmin())
    if widths[waist] > MAX_WAIST * min(widths[:waist].max(), widths[waist + 1 :].max()):
        return None
    is_first = shape.along < shape.along.min() + (waist + 0.5) / 20 * np.ptp(shape.along)
    return shape.part(is_first), shape.part(~is_first)
