"""Which frames of a recording count. Nothing else decides this."""

import bisect
from collections.abc import Iterable
from typing import NamedTuple

from robustsurg_deploy.analysis.first_pass import Observation
from robustsurg_deploy.description.views import counts_as_inside

# Trusted footage that is longer counts, whatever lies on either side.
MAX_LULL_S = 5.0  # between unfamiliar frames
MAX_GLIMPSE_S = 1.0  # between frames that are not inside the body


class Interval(NamedTuple):
    start: float
    end: float

    @property
    def seconds(self) -> float:
        return self.end - self.start


def is_trusted(frame: Observation) -> bool:
    """By itself, without regard to the frames around it."""
    return counts_as_inside(frame.view) and frame.familiar is not False


class _Doubts:
    """Intervals, of which two become one if the lull between them is brief and the shorter part."""

    def __init__(self, max_lull_s: float) -> None:
        self._max_lull_s = max_lull_s
        self._intervals: list[Interval] = []

    def add(self, doubt: Interval) -> None:
        while self._intervals:
            earlier = self._intervals[-1]
            lull = doubt.start - earlier.end
            if lull > min(self._max_lull_s, earlier.seconds + doubt.seconds):
                break
            doubt = Interval(self._intervals.pop().start, doubt.end)
        self._intervals.append(doubt)

    def cover(self, time: float) -> bool:
        begun = bisect.bisect(self._intervals, time, key=lambda doubt: doubt.start)
        return begun > 0 and time < self._intervals[begun - 1].end


class Usable:
    """The trusted frames, less brief lulls in footage that is mostly not trusted.

    A room is unfamiliar too, but it casts no doubt on the surgery between two stays in it.
    """

    def __init__(self, frames: Iterable[Observation]) -> None:
        self._away = _Doubts(MAX_GLIMPSE_S)
        self._unfamiliar = _Doubts(MAX_LULL_S)
        self.trusted_seconds = 0.0
        for frame in frames:
            if is_trusted(frame):
                self.trusted_seconds += frame.seconds
            else:
                doubts = self._unfamiliar if counts_as_inside(frame.view) else self._away
                doubts.add(Interval(frame.time, frame.end))

    def __contains__(self, frame: Observation) -> bool:
        return is_trusted(frame) and self.at(frame.time)

    def at(self, time: float) -> bool:
        return not (self._away.cover(time) or self._unfamiliar.cover(time))
