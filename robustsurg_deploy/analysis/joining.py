"""Join the fragments of each instrument by its port, its shaft and its kind, and drop specks."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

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

    fragments: list[Fragment] = field(default_factory=list)
    evidence: Array = field(default_factory=lambda: np.zeros(1))
    seconds: float = 0

    def add(self, fragment: Fragment) -> None:
        self.fragments.append(fragment)
        self.evidence = self.evidence + fragment.evidence
        self.seconds += fragment.seconds


def join(fragments: Sequence[Fragment], seconds: float) -> list[list[Fragment]]:
    """Each instrument's fragments, from a recording of this length. All go by their start."""
    least = min(MIN_SEEN_S, seconds / 2) - ROUNDING_S
    chain_of: dict[Fragment, Chain] = {}
    # Brief ones wait, so that none of them can come between the long ones of an instrument.
    _chain([each for each in fragments if each.seconds >= least], chain_of)
    _chain([each for each in fragments if each.seconds < least], chain_of)
    instruments = []
    for chain in dict.fromkeys(chain_of.values()):
        showings = _parted(chain.fragments, _is_more_than_a_blink)
        kept = [each for showing in showings if _seconds_seen(showing) >= least for each in showing]
        if kept:
            instruments.append(kept)
    return sorted(instruments, key=lambda kept: (kept[0].start, kept[0].live_track))


def _chain(fragments: Sequence[Fragment], chain_of: dict[Fragment, Chain]) -> None:
    """Each joins the chain that it fits best, of those with a fragment near it in time."""
    waiting = sorted(chain_of, key=lambda each: each.start, reverse=True)
    near: list[Fragment] = []
    for fragment in fragments:
        while waiting and waiting[-1].start.time <= fragment.end.time + MAX_ABSENCE_S:
            near.append(waiting.pop())
        near = [each for each in near if each.end.time >= fragment.start.time - MAX_ABSENCE_S]
        by_chain = defaultdict(list)
        for each in near:
            by_chain[chain_of[each]].append(each)
        costs = {chain: _cost(fragment, chain, its) for chain, its in by_chain.items()}
        fitting = (chain for chain in costs if costs[chain] < 1)
        chain_of[fragment] = min(fitting, key=costs.__getitem__, default=Chain())
        chain_of[fragment].add(fragment)
        near.append(fragment)


def _cost(fragment: Fragment, chain: Chain, near: Sequence[Fragment]) -> float:
    """Below 1, they may be one instrument. `near` holds the chain's fragments around that time."""
    first = chain.fragments[0]
    if (first.is_bag or fragment.is_bag) and min(first.seconds, fragment.seconds) >= MIN_SEEN_S:
        # A bag has no port or shaft to go by, and there is only one.
        return 0 if first.is_bag == fragment.is_bag else math.inf
    apart = sum(fragment.apart.get(each, 0) for each in near)
    if apart > min(MAX_APART_S, fragment.seconds / 2):
        return math.inf
    kind = _kind_change(chain, fragment) / KIND_CHANGE
    if apart < 0:
        return kind
    return math.hypot(kind, min(_cost_of_place(each, fragment) for each in near))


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
    return _parted(fragments, _has_left)


def _parted(
    fragments: Sequence[Fragment], is_break: Callable[[Fragment, Fragment], bool]
) -> Iterator[list[Fragment]]:
    first, *others = sorted(fragments, key=lambda each: each.start)
    part = [first]
    last = first  # to end
    for fragment in others:
        if is_break(last, fragment):
            yield part
            part = []
        part.append(fragment)
        last = max(last, fragment, key=lambda each: each.end)
    yield part


def _is_more_than_a_blink(before: Fragment, after: Fragment) -> bool:
    """Frames that are not usable could not have shown it, unless they were many."""
    is_long_after = after.start.time - before.end.time > MAX_ABSENCE_S
    return is_long_after or after.usable_before - before.usable_until > MAX_BLINK_S + ROUNDING_S


def _has_left(before: Fragment, after: Fragment) -> bool:
    if min(before.last_pose.tip_depth, after.first_pose.tip_depth) > DEEP:
        return after.start.time - before.end.time > MAX_ABSENCE_S
    return _is_more_than_a_blink(before, after)


def _seconds_seen(fragments: Sequence[Fragment]) -> float:
    span = max(each.end.time for each in fragments) - fragments[0].start.time
    return min(span, sum(each.seconds for each in fragments))
