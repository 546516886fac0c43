"""Which frames of a recording count. Nothing else decides this."""

import bisect
from collections.abc import Iterable
from typing import NamedTuple

from robustsurg_deploy.analysis.first_pass import Observation

MAX_LULL_S = 5.0  # trusted footage that is longer counts, whatever lies on either side


class Interval(NamedTuple):
    start: float
    end: float

    @property
    def seconds(self) -> float:
        return self.end - self.start


def is_trusted(frame: Observation) -> bool:
    """By itself, without regard to the frames around it."""
    return frame.familiar is not False


class Usable:
    """The trusted frames, less brief lulls in footage that is mostly not trusted."""

    def __init__(self, frames: Iterable[Observation]) -> None:
        self._doubts: list[Interval] = []
        self.trusted_seconds = 0.0
        for frame in frames:
            if is_trusted(frame):
                self.trusted_seconds += frame.seconds
            else:
                self._doubt(Interval(frame.time, frame.end))

    def _doubt(self, doubt: Interval) -> None:
        while self._doubts:
            earlier = self._doubts[-1]
            lull = doubt.start - earlier.end
            if lull > min(MAX_LULL_S, earlier.seconds + doubt.seconds):
                break
            doubt = Interval(self._doubts.pop().start, doubt.end)
        self._doubts.append(doubt)

    def __contains__(self, frame: Observation) -> bool:
        return is_trusted(frame) and self.at(frame.time)

    def at(self, time: float) -> bool:
        begun = bisect.bisect(self._doubts, time, key=lambda doubt: doubt.start)
        return begun == 0 or time >= self._doubts[begun - 1].end
