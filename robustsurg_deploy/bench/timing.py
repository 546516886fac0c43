"""Time several things fairly in one run."""

import time
from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

import numpy as np

Key = TypeVar("Key")
BUDGET_MS = 12.0  # the paper's, for one frame
BLOCK = 10  # calls before the next contender's turn
WARM_UP = 10
WARM_UP_LIMIT_S = 3


def percentiles(seconds: Sequence[float]) -> dict[str, float]:
    """In milliseconds."""
    values = np.percentile(seconds, [50, 95, 99, 100]) * 1000
    return dict(zip(("p50", "p95", "p99", "max"), values.round(3).tolist(), strict=True))


def interleave(
    contenders: Mapping[Key, Callable[[int], object]],
    count: int,
    pace: float | None = None,
    wait: Callable[[float], None] = time.sleep,
) -> dict[Key, list[float]]:
    """Seconds for calls 0 ... count-1 of each contender, after warm-up calls with index -1.

    They take turns, so that a slow spell of the machine hits all alike. With `pace`, calls
    start that many times a second, with a `wait` between them. Sleeping is what a feed does.
    """
    for run in contenders.values():
        run(-1)  # may compile
        deadline = time.perf_counter() + WARM_UP_LIMIT_S
        for _ in range(WARM_UP):
            if time.perf_counter() < deadline:
                run(-1)
    times: dict[Key, list[float]] = {key: [] for key in contenders}
    for first in range(0, count, BLOCK):
        for key, run in contenders.items():
            if len(contenders) > 1:
                run(-1)  # outlasts the previous contender's spinning threads and refills caches
            for index in range(first, min(first + BLOCK, count)):
                started = time.perf_counter()
                run(index)
                times[key].append(time.perf_counter() - started)
                if pace:
                    wait(max(0, 1 / pace - times[key][-1]))
    return times


class StageTimes:
    """The seconds that each stage took, over many calls."""

    def __init__(self) -> None:
        self.seconds: dict[str, list[float]] = {}

    def add(self, stage_seconds: Mapping[str, float]) -> None:
        for stage, seconds in stage_seconds.items():
            self.seconds.setdefault(stage, []).append(seconds)
