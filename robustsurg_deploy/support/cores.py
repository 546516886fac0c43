"""How a run's stages share the processor."""

import os
from dataclasses import dataclass

from robustsurg_deploy.support.errors import SettingError


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@dataclass(frozen=True)
class Cores:
    """With all the cores, stages run side by side. Under a limit they take turns, to keep it."""

    limit: int | None = None

    def __post_init__(self) -> None:
        if self.limit is not None and not (isinstance(self.limit, int) and self.limit >= 1):
            raise SettingError(f"threads must be a whole number from 1 on, not {self.limit}")

    @property
    def count(self) -> int:
        return min(usable_cores(), self.limit or usable_cores())

    @property
    def overlap(self) -> bool:
        return self.count == usable_cores()

    @property
    def decoder(self) -> int:
        """Threads. A codec's own ones work on after a call returns, so a limit allows none."""
        return max(1, self.count // 4) if self.overlap else 1

    @property
    def encoder(self) -> int:
        return self.count if self.overlap else 1
