"""Find instruments by the network's maps: each cell votes for the head that it belongs to.

Lengths are in widths of the scope's picture, and areas in their squares.
"""

import math
from collections.abc import Sequence
from functools import partial
from itertools import combinations

import numpy as np

from robustsurg_deploy.backends.protocol import NetworkOutputs
from robustsurg_deploy.description.vocabulary import SPECIMEN_BAG
from robustsurg_deploy.runtime.instruments.decoder import MIN_PLAUSIBLE, Candidate, LearntKinds
from robustsurg_deploy.runtime.instruments.grid import Grid
from robustsurg_deploy.runtime.instruments.head_maps import HeadMaps, Reading
from robustsurg_deploy.runtime.instruments.shapes import (
    Shape,
    enter_apart,
    mean_point,
    pieces_of,
    rejoined,
)
from robustsurg_deploy.runtime.instruments.splitting import as_before
from robustsurg_deploy.runtime.instruments.tips import working_end
from robustsurg_deploy.support.arrays import Array

SAME_HEAD = 0.08  # two parts whose votes are nearer than this are one
SAME_HEAD_AND_KIND = 0.2  # the same for parts of one kind, such as open jaws
MIN_HEADLESS, MAX_SHAFT_WIDTH = 0.02, 0.3  # with no head in view, only a shaft counts
SURE_BAG = 0.7  # a rod that is less like a bag has a working end
ADRIFT_VOTE, HEAD_VOTE, PAST_VOTE = 0.1, 0.1, 0.02  # against a shape's `inwards`


class HeadDecoder:
    def __init__(self, kinds: Sequence[str]) -> None:
        self._bag = kinds.index(SPECIMEN_BAG) if SPECIMEN_BAG in kinds else None

    def __call__(
        self, margin: Array, outputs: NetworkOutputs, grid: Grid, before: Sequence[Shape]
    ) -> list[Candidate]:
        if not (pieces := pieces_of(margin > 0, grid)):
            return []
        maps = HeadMaps(outputs, grid, margin, self._bag)
        parts = [part for piece in pieces for part in self._separated(piece, maps, before)]
        whole = rejoined(parts, partial(self._are_one, maps))
        return [self._candidate(shape, maps.read(shape), margin, before) for shape in whole]

    def _separated(self, piece: Shape, maps: HeadMaps, before: Sequence[Shape]) -> list[Shape]:
        if maps.read(piece).kind == self._bag:
            return _bag_and_holders(piece, maps)
        # A second peak on one shaft is a joint. Each instrument has its own way in, but for a bag.
        parts = _by_votes(piece, maps)
        rods = [each for each in parts if maps.read(each).kind != self._bag]
        if len(parts) > 1 and _have_own_ways_in(rods):
            return parts
        return list(as_before(piece, before) or [piece])

    def _are_one(self, maps: HeadMaps, main: Shape, part: Shape) -> bool:
        kinds = {maps.read(main).kind, maps.read(part).kind}
        if kinds == {self._bag}:  # it has no shape to go by, and there is only one
            return True
        apart = math.dist(mean_point(maps.votes(main)), mean_point(maps.votes(part)))
        share_a_head = apart < (SAME_HEAD_AND_KIND if len(kinds) == 1 else SAME_HEAD)
        return share_a_head and not enter_apart(main, part)

    def _candidate(
        self, shape: Shape, reading: Reading, margin: Array, before: Sequence[Shape]
    ) -> Candidate:
        kinds, head = LearntKinds(reading.kinds, reading.margin), reading.head
        _point_forwards(shape, head, before)
        if head is None:
            is_shaft = shape.is_long and shape.width < MAX_SHAFT_WIDTH
            is_plausible = is_shaft and shape.area >= MIN_HEADLESS
            return Candidate(shape, working_end(shape, margin), kinds, is_plausible)
        is_bag = reading.kind == self._bag and not (shape.is_rod and reading.kinds.max() < SURE_BAG)
        tip = head if is_bag else working_end(shape, margin, head)
        return Candidate(shape, tip, kinds, shape.area >= MIN_PLAUSIBLE)


def _have_own_ways_in(shapes: Sequence[Shape]) -> bool:
    all_enter = all(each.enters for each in shapes)
    return all_enter and all(enter_apart(*pair) for pair in combinations(shapes, 2))


def _point_forwards(shape: Shape, head: Array | None, before: Sequence[Shape]) -> None:
    """Where the rim says little, its head and the way that it last pointed decide."""
    votes = shape.inwards * (1 if shape.enters else ADRIFT_VOTE)
    if votes > HEAD_VOTE + PAST_VOTE:  # nothing can outvote the rim
        return
    if head is not None:
        votes += HEAD_VOTE * float((head - shape.centre) @ shape.axis) / shape.length
    for earlier in before:
        votes += PAST_VOTE * shape.share_within(earlier) * float(earlier.axis @ shape.axis)
    if votes < 0:
        shape.turn()


def _bag_and_holders(bag: Shape, maps: HeadMaps) -> list[Shape]:
    reading = maps.read(bag)
    is_other = np.zeros(bag.grid.size, bool)
    is_other.flat[bag.cells] = reading.cell_kinds[reading.kind] < 0.5
    holders = [
        each
        for each in pieces_of(is_other, bag.grid)
        if each.enters and each.area >= MIN_PLAUSIBLE and maps.read(each).head is not None
    ]
    if not holders:
        return [bag]
    is_held = np.any([each.filled[bag.cells] for each in holders], axis=0)
    return holders if is_held.all() else [bag.part(~is_held), *holders]


def _by_votes(piece: Shape, maps: HeadMaps) -> list[Shape]:
    """Divided among the heads that enough of its cells vote for."""
    least = max(MIN_PLAUSIBLE / piece.grid.cell_area, 0.1 * len(piece.cells))
    if len(piece.cells) < 2 * least or len(peaks := maps.peaks) < 2:
        return [piece]
    # The squared distance from each vote to each peak, less what is the same for all peaks.
    misses = np.square(peaks).sum(axis=1) - 2 * maps.votes(piece) @ peaks.T
    heads = np.flatnonzero(np.bincount(misses.argmin(axis=1)) > least)
    if len(heads) < 2:
        return [piece]
    chosen = misses[:, heads].argmin(axis=1)
    return [piece.part(chosen == index) for index in range(len(heads))]
