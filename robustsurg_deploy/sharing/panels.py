"""Find what a recorder lays over the scope's picture: an inset, a side panel, a menu.

Their edges are sharp and exactly level or upright, as nothing in the body is for long.
"""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from robustsurg_deploy.scope.finding import DIM, find_scope
from robustsurg_deploy.scope.geometry import Box
from robustsurg_deploy.support.arrays import Array, Image

SIDE = 960  # a frame of twice this is halved
MIN_STEP = 10  # grey levels across an edge
MIN_LENGTH = 0.17  # of the frame's shorter side
MIN_PIXELS = 60  # a gentle curve passes for straight over fewer
MIN_SHARP_SHARE = 0.65  # of the points along an edge
MAX_GAP = 0.1  # of the shorter side; an edge fades where its two sides happen to be alike
DIVIDING_SHARE = 0.6  # of the picture's extent; a longer edge needs no corner
MIN_TISSUE_RED = 20  # grey levels above green
MARGIN = 4  # pixels


class Edge(NamedTuple):
    """A level one. Upright ones are found in the transposed frame."""

    row: int
    start: int
    stop: int


def find_panels(frame: Image) -> list[Box]:
    """Boxes in the frame's pixels. Of two parts, the one with more tissue's colour is kept."""
    step = max(1, max(frame.shape[:2]) // SIDE)
    if min(frame.shape[:2]) < MIN_PIXELS * step:
        return []
    small = cv2.resize(frame, None, fx=1 / step, fy=1 / step, interpolation=cv2.INTER_AREA)
    scope = find_scope(small)
    picture = np.zeros(small.shape[:2], np.uint8)
    scope.box.crop(picture)[:] = scope.cleared(np.ones(scope.box.size, np.uint8))
    top, left, bottom, right = scope.box
    level = _edges(small, (top, bottom))
    upright = _edges(cv2.transpose(small), (left, right))
    parts = [
        *_beyond_dividers(level, picture),
        *map(_transposed, _beyond_dividers(upright, picture.T)),
        *_rectangles(level, upright, picture),
    ]
    is_tissue = (small[..., 0].astype(np.int16) - small[..., 1] > MIN_TISSUE_RED) & (picture > 0)
    worth = is_tissue + 0.25 * (picture & (small[..., 0] > DIM))
    boxes = []
    for part in dict.fromkeys(parts):
        is_picture = part.crop(worth).sum() > worth.sum() / 2
        boxes += _around(part, Box.whole(small)) if is_picture else [part]
    return [_grown(box.scaled(step), MARGIN * step, frame) for box in boxes]


def _edges(frame: Image, own_rows: tuple[int, int]) -> list[Edge]:
    """`own_rows` are where the scope's picture begins and ends, which is no panel."""
    steps = np.zeros(frame.shape[:2], np.uint8)
    red, green, blue = cv2.split(cv2.absdiff(frame[1:], frame[:-1]))
    steps[1:] = cv2.max(cv2.max(red, green), blue)
    next_to = cv2.max(np.roll(steps, 1, 0), np.roll(steps, -1, 0))
    calmer_side = cv2.min(np.roll(steps, 2, 0), np.roll(steps, -2, 0))
    is_sharp = (steps >= MIN_STEP) & (steps >= next_to - next_to // 4) & (steps // 3 >= calmer_side)
    for row in own_rows:
        is_sharp[max(0, row - 2 * MARGIN) : row + 2 * MARGIN] = False
    length = max(MIN_PIXELS, round(MIN_LENGTH * min(steps.shape))) | 1
    shares = cv2.blur(is_sharp.astype(np.float32), (length, 1), borderType=cv2.BORDER_CONSTANT)
    edges = []
    for row in np.flatnonzero((shares >= MIN_SHARP_SHARE).any(axis=1)).tolist():
        middles = np.flatnonzero(shares[row] >= MIN_SHARP_SHARE)
        breaks = np.flatnonzero(np.diff(middles) > length + MAX_GAP * min(steps.shape)) + 1
        for run in np.split(middles, breaks):
            first = max(0, run[0] - length // 2)
            sharp = first + np.flatnonzero(is_sharp[row, first : run[-1] + length // 2 + 1])
            edges.append(Edge(row, int(sharp[0]), int(sharp[-1]) + 1))
    return edges


def _beyond_dividers(edges: list[Edge], picture: Array) -> Iterator[Box]:
    """All that is above each edge that runs across the picture."""
    for row in sorted({edge.row for edge in edges}):
        length = sum(edge.stop - edge.start for edge in edges if edge.row == row)
        if length >= DIVIDING_SHARE * max(picture[row].sum(), min(picture.shape) / 2):
            yield Box(0, 0, row, picture.shape[1])


def _rectangles(level: list[Edge], upright: list[Edge], picture: Array) -> Iterator[Box]:
    """One for each corner. Where no opposite side closes it, it is twice as long as its edge."""
    height, width = picture.shape
    reach = MAX_GAP * min(height, width)
    for across in level:
        for down in upright:
            sideways = _span_from(down, across, upright, width, reach)
            vertical = _span_from(across, down, level, height, reach)
            if sideways and vertical:
                yield Box(vertical[0], sideways[0], vertical[1], sideways[1])


def _span_from(
    side: Edge, arm: Edge, parallels: list[Edge], limit: int, reach: float
) -> tuple[int, int] | None:
    """How far a rectangle reaches along `arm`, if that starts or stops at `side`."""
    to_start, to_stop = abs(arm.start - side.row), abs(arm.stop - side.row)
    if min(to_start, to_stop) > reach:
        return None
    facing = [
        each.row
        for each in parallels
        if min(each.stop, side.stop) - max(each.start, side.start) > (side.stop - side.start) / 2
    ]
    length = arm.stop - arm.start
    if to_start < to_stop:
        closing = (row for row in facing if abs(row - arm.stop) < reach / 4)
        return side.row, max(closing, default=min(limit, arm.stop + length))
    closing = (row for row in facing if abs(row - arm.start) < reach / 4)
    return min(closing, default=max(0, arm.start - length)), side.row


def _transposed(box: Box) -> Box:
    return Box(box.left, box.top, box.right, box.bottom)


def _around(box: Box, whole: Box) -> list[Box]:
    strips = (
        whole._replace(bottom=box.top),
        whole._replace(top=box.bottom),
        whole._replace(right=box.left),
        whole._replace(left=box.right),
    )
    return [strip for strip in strips if min(strip.size) > 0]


def _grown(box: Box, margin: int, frame: Image) -> Box:
    height, width = frame.shape[:2]
    top, left = max(0, box.top - margin), max(0, box.left - margin)
    return Box(top, left, min(height, box.bottom + margin), min(width, box.right + margin))
