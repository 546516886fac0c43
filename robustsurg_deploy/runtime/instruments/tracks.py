"""Follow instruments from frame to frame, with no frame from the future."""

import math
from collections import deque

import lap
import numpy as np

from robustsurg_deploy.runtime.instruments.finder import Sighting
from robustsurg_deploy.runtime.instruments.shapes import Shape
from robustsurg_deploy.support.arrays import Array

MEMORY_S = 1.5  # out of sight for longer, an instrument comes back with a new id
SETTLE_S = 0.15  # in sight for less, it may be a speck
TRAIL_S = 0.8
NAME_MEMORY_S, NAME_LEAD = 5.0, 1.3  # another name takes over once it is this much likelier
STILL = 0.008  # in picture widths; a tip's smaller moves are mostly jitter, and are damped
# What counts as one unit of cost. An instrument pivots on its port, so its rear moves least.
TIP_MOVE, REAR_MOVE, TURN = 0.3, 0.25, math.radians(50)
MAX_COST, MAX_UNSURE_COST = 3.0, 1.5


class Track:
    def __init__(self, number: int, sighting: Sighting, time: float, is_settled: bool) -> None:
        self.number, self.sighting, self.is_settled = number, sighting, is_settled
        self.tip, self.trail = sighting.tip, deque([(time, sighting.tip)])
        self.beliefs = self._evidence = sighting.beliefs
        self.first_seen = self.last_seen = time
        self._weight, self._velocity = 1.0, np.zeros(2)

    def cost(self, sighting: Sighting, time: float) -> float:
        before, now = self.sighting.shape, sighting.shape
        expected = self.tip + self._velocity * min(time - self.last_seen, 0.2)
        cost = min(math.dist(expected, sighting.tip) / TIP_MOVE, 1.5)
        cost += math.dist(before.rear, now.rear) / REAR_MOVE
        if before.is_long and now.is_long:
            cost += math.acos(min(1, abs(float(before.axis @ now.axis)))) / TURN
        cost += 0.25 * float(np.abs(self.beliefs - sighting.beliefs).sum())
        return cost + 0.3 * (time - self.last_seen) + 0.5 * (not self.is_settled)

    def follow(self, sighting: Sighting, time: float) -> None:
        elapsed, move = max(time - self.last_seen, 1e-3), sighting.tip - self.tip
        distance = math.hypot(*move)
        move = move * max(distance / (distance + STILL), 1 - math.exp(-elapsed / 0.1))
        self._velocity = (self._velocity + move / elapsed) / 2
        self.tip, self.sighting, self.last_seen = self.tip + move, sighting, time
        self.is_settled |= time - self.first_seen >= SETTLE_S
        self.trail.append((time, self.tip))
        while time - self.trail[0][0] > TRAIL_S:
            self.trail.popleft()
        self._weight = 1 + self._weight * math.exp(-elapsed / NAME_MEMORY_S)
        self._evidence = self._evidence + (sighting.beliefs - self._evidence) / self._weight
        held, best = self.beliefs.argmax(), self._evidence.argmax()
        if best == held or self._evidence[best] > NAME_LEAD * self._evidence[held]:
            self.beliefs = self._evidence


class Tracker:
    def __init__(self) -> None:
        self._tracks: list[Track] = []
        self._count, self._time = 0, math.inf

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
            and time - gap - track.last_seen <= (MEMORY_S if track.is_settled else SETTLE_S)
        ]
        seen = []
        for sighting, match in zip(sightings, _matches(sightings, tracks, time), strict=True):
            if match >= 0:
                tracks[match].follow(sighting, time)
                seen.append(tracks[match])
            elif sighting.is_sure:
                self._count += 1
                seen.append(Track(self._count, sighting, time, is_start or gap >= SETTLE_S))
                tracks.append(seen[-1])
        self._tracks, self._time = tracks, time
        return sorted(seen, key=lambda track: track.number)


def _matches(sightings: list[Sighting], tracks: list[Track], time: float) -> Array:
    """For each sighting, the index of its track, or -1."""
    if not (sightings and tracks):
        return np.full(len(sightings), -1)
    costs = np.array([[track.cost(each, time) for track in tracks] for each in sightings])
    costs += [[0 if each.is_sure else MAX_COST - MAX_UNSURE_COST] for each in sightings]
    return lap.lapjv(costs, extend_cost=True, cost_limit=MAX_COST)[1]
