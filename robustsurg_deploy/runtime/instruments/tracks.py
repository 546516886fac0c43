"""Follow instruments from frame to frame, with no frame from the future.

Every rule is in seconds, so that the frame rate matters little.
"""

import math
from collections import deque

import lap
import numpy as np

from robustsurg_deploy.runtime.instruments.finder import Sighting
from robustsurg_deploy.runtime.instruments.naming import Namer
from robustsurg_deploy.runtime.instruments.shapes import Shape
from robustsurg_deploy.support.arrays import Array

MEMORY_S = 1.5  # out of sight for longer, an instrument comes back with a new id
SETTLE_S = 0.19  # in sight for less, it may be a speck
ADRIFT_SETTLE_S = 0.79  # the same for one that is off the rim, which may be a piece of another
SLOW_GAP_S = 0.4  # with frames further apart, one sighting has to do
TRAIL_S = 0.8
NAME_MEMORY_S = 20.0
STILL, STILL_S = 0.008, 0.1  # in picture widths; a tip's smaller moves are damped, over so long
LEAP, LEAP_S = 0.04, 0.1  # a tip that leaps further than its shaft moved must stay for so long
# What counts as one unit of cost. An instrument pivots on its port, so its base moves least.
TIP_MOVE, BASE_MOVE, TURN = 0.3, 0.25, math.radians(50)
MAX_COST, UNSURE_COST = 3.0, 1.5
SLACK, SLACK_S = 0.3, 0.2  # those units grow by this share over so long a wait
YOUTH_S = 2.0
UNLIKE_COST, ABSENCE_COST, YOUTH_COST = 1.0, 0.3, 0.5


class Track:
    def __init__(self, number: int, sighting: Sighting, time: float, namer: Namer) -> None:
        self.number = number
        self.sighting = sighting
        self.is_settled = False
        self.tip = sighting.tip
        self.trail = deque([(time, sighting.tip)])
        self.first_seen = self.last_seen = time
        self._namer = namer
        self._evidence = namer.evidence(sighting.kind_scores, SETTLE_S / 4)
        self.naming = namer.name(self._evidence)
        self._last_followed = time

    def cost(self, sighting: Sighting, time: float) -> float:
        before, now = self.sighting.shape, sighting.shape
        elapsed = time - self.last_seen
        motion = min(_distance(self.tip, sighting.tip) / TIP_MOVE, 1.5)
        motion += _distance(before.base, now.base) / BASE_MOVE
        if before.is_long and now.is_long:
            motion += math.acos(min(1, abs(float(before.axis @ now.axis)))) / TURN
        motion /= 1 + SLACK * min(elapsed / SLACK_S, 1)
        evidence, scores = self._evidence.tolist(), sighting.kind_scores.tolist()
        seen_s = sum(evidence)
        unlike = sum(abs(held / seen_s - new) for held, new in zip(evidence, scores, strict=True))
        youth = math.exp(-seen_s / YOUTH_S)  # a track seen for longer has first claim
        return motion + UNLIKE_COST * unlike + ABSENCE_COST * elapsed + YOUTH_COST * youth

    def follow(self, sighting: Sighting, time: float) -> None:
        elapsed = max(time - self.last_seen, 1e-3)
        self._move_tip(sighting, time, elapsed)
        self.sighting = sighting
        self.last_seen = time
        wait = SETTLE_S if sighting.shape.enters else ADRIFT_SETTLE_S
        self.is_settled |= sighting.is_sure and time - self.first_seen >= wait
        self.trail.append((time, self.tip))
        while time - self.trail[0][0] > TRAIL_S:
            self.trail.popleft()
        self._evidence *= math.exp(-elapsed / NAME_MEMORY_S)
        self._evidence += self._namer.evidence(sighting.kind_scores, min(elapsed, SLOW_GAP_S))
        self.naming = self._namer.name(self._evidence, held=self.naming.name)

    def _move_tip(self, sighting: Sighting, time: float, elapsed: float) -> None:
        move = sighting.tip - self.tip
        distance = math.hypot(*move.tolist())
        shaft_move = _distance(sighting.shape.centre, self.sighting.shape.centre)
        if distance > LEAP + 2 * shaft_move and time - self._last_followed < LEAP_S:
            return
        self._last_followed = time
        gain = max(distance / (distance + STILL), 1 - math.exp(-elapsed / STILL_S))
        self.tip = self.tip + gain * move


class Tracker:
    def __init__(self, namer: Namer) -> None:
        self._namer = namer
        self._tracks: list[Track] = []
        self._count = 0
        self._time = math.inf

    def shapes_before(self, time: float) -> list[Shape]:
        """Those of the last frame's settled tracks; none after a step back."""
        last = (track for track in self._tracks if track.last_seen == self._time <= time)
        return [track.sighting.shape for track in last if track.is_settled]

    def __call__(self, sightings: list[Sighting], time: float) -> list[Track]:
        """The tracks in this frame, oldest first."""
        is_start = time < self._time  # of the video, or of another part after a step back
        gap = 0 if is_start else min(time - self._time, MEMORY_S)  # no frame could show it then
        tracks = [
            track
            for track in self._tracks
            if not is_start
            and time - gap - track.last_seen <= (MEMORY_S if track.is_settled else SETTLE_S / 2)
        ]
        seen = []
        for sighting, match in zip(sightings, _matches(sightings, tracks, time), strict=True):
            if match >= 0:
                tracks[match].follow(sighting, time)
                seen.append(tracks[match])
            elif sighting.is_sure:
                self._count += 1
                track = Track(self._count, sighting, time, self._namer)
                track.is_settled = is_start or gap > SLOW_GAP_S
                seen.append(track)
                tracks.append(track)
        self._tracks = tracks
        self._time = time
        return sorted(seen, key=lambda track: track.number)


def _distance(first: Array, second: Array) -> float:
    """Several times quicker on lists than on arrays."""
    return math.dist(first.tolist(), second.tolist())


def _matches(sightings: list[Sighting], tracks: list[Track], time: float) -> list[int]:
    """For each sighting, the index of its track, or -1."""
    if not (sightings and tracks):
        return [-1] * len(sightings)
    costs = [
        [track.cost(each, time) + (0 if each.is_sure else UNSURE_COST) for track in tracks]
        for each in sightings
    ]
    cheapest = [row.index(min(row)) if min(row) < MAX_COST else -1 for row in costs]
    if len(set(cheapest)) == len(cheapest):  # as in most frames, none competes
        return cheapest
    return lap.lapjv(np.array(costs), extend_cost=True, cost_limit=MAX_COST)[1].tolist()
