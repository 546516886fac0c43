"""Part two instruments that touch or cross, by their outline and by where they were."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from robustsurg_deploy.runtime.instruments.shapes import ROD_FILL, Shape, enter_apart
from robustsurg_deploy.support.arrays import Array

MIN_ANGLE = math.radians(14)  # between two that touch or cross
MAX_WAIST = 0.5  # of the width on either side, where two meet tip to tip
ANGLES = np.linspace(0, np.pi, 30, endpoint=False)
NORMALS = np.array([np.cos(ANGLES), np.sin(ANGLES)], np.float32)


def separated(shape: Shape, before: Sequence[Shape] = ()) -> list[Shape]:
    """The shape as two instruments, if it is two that touch or cross; else as itself.

    `before` holds the previous frame's instruments, on a grid of the same size.
    """
    if not shape.enters or shape.length < 0.25:
        return [shape]
    pair = _cut_at_waist(shape) or as_before(shape, before)
    pair = pair or (None if shape.fill > ROD_FILL else _two_strips(shape))
    return list(pair) if pair and enter_apart(*pair) else [shape]


def as_before(shape: Shape, before: Sequence[Shape]) -> tuple[Shape, Shape] | None:
    """Divided between the two earlier instruments that it mostly covers."""
    if len(before) < 2:
        return None
    covered = [each for each in before if each.is_long and each.share_within(shape) > 0.5]
    pair = _nearest_of(shape, (covered[0], covered[1])) if len(covered) == 2 else None
    return pair if pair and pair[0].is_long and pair[1].is_long and enter_apart(*pair) else None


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
