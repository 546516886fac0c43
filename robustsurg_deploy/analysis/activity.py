"""Which instrument was in view when, and how it moved."""

import math
from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from robustsurg_deploy.analysis.first_pass import Observation, Sighting
from robustsurg_deploy.analysis.motion import Motion, TipPath
from robustsurg_deploy.analysis.tracks import Track, Tracks
from robustsurg_deploy.analysis.usable import Interval
from robustsurg_deploy.description.vocabulary import SPECIMEN_BAG
from robustsurg_deploy.support.arrays import Array

MAP_SIZE = (18, 32)
# Cholec80 counts an instrument once half of its head shows, which is about when it reaches this far
# in from the rim, in widths. The reach is smoothed over REACH_S.
MIN_REACH, REACH_S = 0.15, 0.5


class Activity:
    """Give it the usable frames in order, and then `finish` it."""

    def __init__(self, tracks: Tracks) -> None:
        stays = [(stay, track) for track in tracks.all for stay in track.stays]
        self._coming = sorted(stays, key=lambda pair: pair[0], reverse=True)
        self._staying: dict[Track, int] = {}  # until the frame with this index
        self._reaches: dict[Track, float] = {}
        self._paths: dict[Track, TipPath] = {}
        self.in_view = defaultdict[str, list[Interval]](list)  # by kind, when at least one was
        self.seconds = defaultdict[Track, float](float)
        self.seconds_by_count = defaultdict[int, float](float)  # of instruments, less bags
        self.motion = defaultdict[Track, Motion](Motion)
        self.tip_maps = defaultdict[str, Array](lambda: np.zeros(MAP_SIZE))  # seconds, by kind
        self.aspect = 16 / 9  # of the picture

    def add(self, frame: Observation, seen: Mapping[Track, Sighting]) -> None:
        self._update_stays(frame.index)
        self.aspect = frame.width / frame.picture.size[0]
        for track, path in self._paths.items():
            path.add(frame, seen.get(track))
        self._update_reaches(frame, seen)
        showing = [track for track, reach in self._reaches.items() if reach >= MIN_REACH]
        for track in showing:
            self.seconds[track] += frame.seconds
        for kind in {track.name for track in showing}:
            _extend(self.in_view[kind], frame)
        working = sum(track.name != SPECIMEN_BAG for track in showing)
        self.seconds_by_count[working] += frame.seconds
        for track, sighting in seen.items():
            self.tip_maps[track.name][_cell(sighting, frame)] += frame.seconds

    def _update_stays(self, index: int) -> None:
        for track in [track for track, last in self._staying.items() if last < index]:
            self._leave(track)
        while self._coming and self._coming[-1][0].start.frame <= index:
            stay, track = self._coming.pop()
            self._staying[track] = stay.end.frame
            self._paths[track] = TipPath()

    def _update_reaches(self, frame: Observation, seen: Mapping[Track, Sighting]) -> None:
        memory = math.exp(-frame.seconds / REACH_S)
        for track, sighting in seen.items():
            reach = abs(frame.in_widths(sighting.tip) - frame.in_widths(sighting.base))
            if track.name == SPECIMEN_BAG:  # it has no head
                reach = 1
            elif not sighting.at_rim:  # its shaft may be hidden, so its length says too little
                reach = max(reach, sighting.tip_depth)
            self._reaches[track] = reach + memory * (self._reaches.get(track, reach) - reach)

    def _leave(self, track: Track) -> None:
        self._reaches.pop(track, None)
        del self._staying[track]
        self.motion[track] += self._paths.pop(track).finish()

    def finish(self) -> None:
        for track in list(self._staying):
            self._leave(track)


def _extend(intervals: list[Interval], frame: Observation) -> None:
    goes_on = intervals and intervals[-1].end >= frame.time
    start = intervals.pop().start if goes_on else frame.time
    intervals.append(Interval(start, frame.end))


def _cell(sighting: Sighting, frame: Observation) -> tuple[int, int]:
    x, y = sighting.tip
    height, width = frame.picture.size
    shares = (y - frame.picture.top) / height, (x - frame.picture.left) / width
    row, column = (
        int(count * min(max(share, 0), 0.999))
        for share, count in zip(shares, MAP_SIZE, strict=True)
    )
    return row, column
