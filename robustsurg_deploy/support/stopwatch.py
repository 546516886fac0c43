"""Time the stages of one piece of work."""

import time


class Stopwatch:
    """Starts when it is made."""

    def __init__(self) -> None:
        self.stage_seconds: dict[str, float] = {}
        self._stage_start = time.perf_counter()

    def end_stage(self, name: str) -> None:
        now = time.perf_counter()
        self.stage_seconds[name] = now - self._stage_start
        self._stage_start = now
