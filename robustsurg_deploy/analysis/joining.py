"""Join the fragments of each instrument by its port, its shaft and its kind, and drop specks."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from robustsurg_deploy.analysis.fragments import MAX_BLINK_S, Fragment, Pose
from robustsurg_deploy.support.arrays import Array

MAX_ABSENCE_S = 5.0  # about the least that it takes to change the instrument in a port
MIN_SEEN_S = 1.0  # seen for less, it is a speck
ROUNDING_S = 1e-3
MAX_APART_S = 0.5  # two that lay apart in the picture for longer are two instruments
DEEP = 0.12  # in widths from the rim; a tip that is lost farther in than this has not left
# Each of these differences alone is just enough to keep two fragments apart.
PORT_MOVE = 0.45  # in widths
TURN = math.radians(100)
KIND_CHANGE = 0.75  # of the share of their evidence that two have in common


@dataclass(eq=False)
class Chain:
    """The fragments of one instrument so far."""

    fragments: list[Fragment]
    last: Fragment  # the one that ends last
    evidence: Array
    seconds: float

    def add(self, fragment: Fragment) -> None:
        self.fragments.append(fragment)
        self.last = max(self.last, fragment, key=lambda each: each.end)
        self.evidence = self.evidence + fragment.evidence
        self.seconds += fragment.seconds


def join(fragments: Sequence[Fragment], seconds: float) -> list[list[Fragment]]:
    """Each instrument's fragments, from a recording of this length. All go by their start."""
    least = min(MIN_SEEN_S, seconds / 2) - ROUNDING_S
    # Brief ones wait, so that none of them can come between the long ones of an instrument.
    chains = _chained([each for each in fragments if each.seconds >= least], [])
    chains = _chained([each for each in fragments if each.seconds < least], chains)
    instruments = []
    for chain in chains:
        stays = stays_of(chain.fragments)
        kept = [each for stay in stays if _seconds_seen(stay) >= least for each in stay]
        if kept:
            instruments.append(kept)
    return sorted(instruments, key=lambda kept: (kept[0].start, kept[0].live_track))


def _chained(fragments: Sequence[Fragment], chains: list[Chain]) -> list[Chain]:
    waiting = sorted(chains, key=lambda chain: chain.fragments[0].start, reverse=True)
    near: list[Chain] = []
    chains = list(chains)
    for fragment in fragments:
        while waiting and waiting[-1].fragments[0].start.time <= fragment.end.time + MAX_ABSENCE_S:
            near.append(waiting.pop())
        near = [each for each in near if each.last.end.time >= fragment.start.time - MAX_ABSENCE_S]
        costs = {chain: _cost(chain, fragment) for chain in near}
        best = min(costs, key=costs.__getitem__, default=None)
        if best and costs[best] < 1:
            best.add(fragment)
        else:
            chains.append(Chain([fragment], fragment, fragment.evidence, fragment.seconds))
            near.append(chains[-1])
    return chains


def _cost(chain: Chain, fragment: Fragment) -> float:
    """Below 1, they may be one instrument."""
    beside = [fragment.apart[each] for each in chain.fragments if each in fragment.apart]
    if sum(beside) > min(MAX_APART_S, fragment.seconds / 2):
        return math.inf
    kind = _kind_change(chain, fragment) / KIND_CHANGE
    if sum(beside) < 0:
        return kind
    place = min(_cost_of_place(each, fragment) for each in chain.fragments)
    return math.hypot(place, kind)


def _cost_of_place(one: Fragment, other: Fragment) -> float:
    before, after = sorted((one, other), key=lambda each: each.start)
    if abs(after.start.time - before.end.time) > MAX_ABSENCE_S:
        return math.inf
    was, now = before.last_pose, after.first_pose
    return math.hypot(_port_move(was, now) / PORT_MOVE, was.turn_to(now) / TURN)


def _port_move(was: Pose, now: Pose) -> float:
    """A head that is seen without its shaft shows no port, so its tip stands in."""
    moved = abs(now.base - was.base)
    return moved if min(was.at_rim, now.at_rim) > 0.5 else min(moved, abs(now.tip - was.tip))


def _kind_change(chain: Chain, fragment: Fragment) -> float:
    """From 0 to 1. A glimpse says little of a kind, and counts for less."""
    ours, theirs = (each / max(each.sum(), 1e-12) for each in (chain.evidence, fragment.evidence))
    weight = min(1, chain.seconds / MIN_SEEN_S, fragment.seconds / MIN_SEEN_S)
    return weight * (1 - float(np.minimum(ours, theirs).sum()))


def stays_of(fragments: Sequence[Fragment]) -> Iterator[list[Fragment]]:
    """One instrument's fragments, parted wherever it left the picture."""
    stay: list[Fragment] = []
    last = None
    for fragment in sorted(fragments, key=lambda each: each.start):
        if last and _has_left(last, fragment):
            yield stay
            stay = []
        stay.append(fragment)
        last = fragment if last is None or fragment.end > last.end else last
    if stay:
        yield stay


def _has_left(before: Fragment, after: Fragment) -> bool:
    if after.start.time - before.end.time > MAX_ABSENCE_S:
        return True
    was_hidden = min(before.last_pose.tip_depth, after.first_pose.tip_depth) > DEEP
    return not was_hidden and after.usable_before - before.usable_until > MAX_BLINK_S + ROUNDING_S


def _seconds_seen(stay: Sequence[Fragment]) -> float:
    span = max(each.end.time for each in stay) - stay[0].start.time
    return min(span, sum(each.seconds for each in stay))
