"""The geometry of instruments, which are long, straight, and come in from the picture's rim.

Positions and lengths are in widths of the scope's picture.
"""

import math
from collections.abc import Callable
from functools import cached_property

import cv2
import numpy as np

from robustsurg_deploy.runtime.instruments.grid import RIM, Grid
from robustsurg_deploy.support.arrays import Array

MAX_RIM_SHARE, WALL_FILL = 0.3, 0.85  # what takes more of the rim, and fills less, is a wall
ROD_FILL = 0.8  # a shape that fills less is not one plain rod
MIN_ELONGATION = 1.8
SHAFT_INWARDS = 0.04  # a rod with less `inwards` lies along the rim, or away from it
MAX_PIECES = 12
MIN_PIECE, MIN_AREA = 0.0005, 0.001  # in squares of the picture's width
MAX_GAP = 0.3  # that tissue may hide of one instrument


def mean_point(points: Array) -> Array:
    """Of Nx2 points. It is several times quicker than `mean`."""
    return np.full(len(points), 1 / len(points), np.float32) @ points


class Shape:
    """Some cells of a grid. The axis points away from the rim, towards the working end."""

    def __init__(self, grid: Grid, cells: Array) -> None:
        self.grid = grid
        self.cells = cells
        self.points = grid.points.take(cells, axis=0)
        self.area = len(cells) * grid.cell_area
        self.centre = mean_point(self.points)
        offsets = self.points - self.centre
        depth = grid.depth[cells]
        (xx, xy), (_, yy) = (offsets.T @ offsets / len(cells)).tolist()
        angle, gap = math.atan2(2 * xy, xx - yy) / 2, math.hypot(xx - yy, 2 * xy)
        self.length, self.width = (
            math.sqrt(max(0, 6 * (xx + yy + side * gap)) + grid.cell_area) for side in (1, -1)
        )
        self.axis = np.array([math.cos(angle), math.sin(angle)], np.float32)
        self.along, self.at_rim = offsets @ self.axis, depth < RIM
        self.rim_share = int(np.count_nonzero(self.at_rim)) / grid.rim_cells
        self.enters = self.rim_share > 0
        self.fill = self.area / (self.length * self.width)  # of the rectangle with its spreads
        inwards = float(self.along @ np.minimum(depth, depth.min() + 0.15))
        # How clearly the rim tells its rear from its front.
        self.inwards = abs(inwards) / (float(np.abs(self.along).sum()) + 1e-9)
        if inwards < 0:
            self.turn()

    def turn(self) -> None:
        self.axis, self.along = -self.axis, -self.along

    @property
    def is_long(self) -> bool:
        return self.length > MIN_ELONGATION * self.width

    @property
    def is_rod(self) -> bool:
        return self.is_long and self.fill > ROD_FILL

    @property
    def is_shaft(self) -> bool:
        """Whether it is a rod that comes straight in over the rim."""
        return self.enters and self.is_rod and self.inwards > SHAFT_INWARDS

    @property
    def is_wall(self) -> bool:
        """Whether it runs around the picture, as a trocar does when the scope is drawn into it."""
        return self.rim_share > MAX_RIM_SHARE and self.fill < WALL_FILL

    @property
    def rear(self) -> Array:
        return self.centre + self.along.min() * self.axis

    @cached_property
    def base(self) -> Array:
        """Where its shaft leaves the picture, or else its rear."""
        leaves = self.points.compress(self.at_rim & (self.along <= 0), axis=0)
        return mean_point(leaves) if len(leaves) else self.rear

    @cached_property
    def filled(self) -> Array:
        """For each cell of the grid, whether it is one of these."""
        filled = np.zeros(len(self.grid.points), bool)
        filled[self.cells] = True
        return filled

    def share_within(self, other: "Shape") -> float:
        """`other` lies on a grid of the same size."""
        return np.count_nonzero(other.filled[self.cells]) / len(self.cells)

    def part(self, chosen: Array) -> "Shape":
        return Shape(self.grid, self.cells[chosen])

    def distances(self, points: Array) -> Array:
        """From the outline of a rod of its width, whose round end reaches as far as it does."""
        offsets, radius = points - self.centre, self.width / 2
        along = (offsets @ self.axis).clip(self.along.min(), max(0, self.along.max() - radius))
        return np.hypot(*(offsets - along[:, None] * self.axis).T) - radius


def pieces_of(is_instrument: Array, grid: Grid) -> list[Shape]:
    """The connected regions, less the specks."""
    count, labels = cv2.connectedComponents(is_instrument * grid.inside)
    cells = np.flatnonzero(labels > 0)
    owners = labels.ravel()[cells]
    sizes = np.bincount(owners, minlength=count).tolist()
    kept = [label for label in range(1, count) if sizes[label] * grid.cell_area >= MIN_PIECE]
    largest = sorted(kept, key=lambda label: -sizes[label])[:MAX_PIECES]
    return [Shape(grid, cells[owners == label]) for label in largest]


def rejoined(parts: list[Shape], belongs: Callable[[Shape, Shape], bool]) -> list[Shape]:
    """Each part joins the first larger one that it belongs to. The largest comes first."""
    whole: list[Shape] = []
    for part in sorted(parts, key=lambda each: -each.area):
        for index, main in enumerate(whole):
            if belongs(main, part):
                whole[index] = joined(main, part)
                break
        else:
            whole.append(part)
    return [shape for shape in whole if shape.area >= MIN_AREA and not shape.is_wall]


def joined(first: Shape, second: Shape) -> Shape:
    return Shape(first.grid, np.concatenate([first.cells, second.cells]))


def enter_apart(first: Shape, second: Shape) -> bool:
    """Whether each comes in from its own place on the rim."""
    if not (first.enters and second.enters):
        return False
    ours, theirs = (each.points[each.at_rim] for each in (first, second))
    if math.dist(mean_point(ours), mean_point(theirs)) <= max(first.width, second.width):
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
