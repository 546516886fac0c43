"""Distrust that comes at once and fades slowly, which steadies a verdict without later frames."""

import math

MAX_STEP_S = 0.1  # that one frame can stand for


class Doubt:
    def __init__(self, rate: float, most_s: float) -> None:
        """Each second with a cause adds `rate` seconds of doubt, up to `most_s`."""
        self._rate = rate
        self._most_s = most_s
        self._left_s = 0.0
        self._time = math.inf

    def __call__(self, has_cause: bool, time: float) -> bool:
        """Whether the frame at that time is in doubt."""
        if time < self._time:  # the start, or a step back
            self._left_s, self._time = 0.0, time
        elapsed, self._time = time - self._time, time
        if has_cause:
            self._left_s = min(self._left_s + self._rate * min(elapsed, MAX_STEP_S), self._most_s)
            return True
        self._left_s = max(self._left_s - elapsed, 0.0)
        return self._left_s > 0
