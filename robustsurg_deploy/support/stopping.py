"""One flag that ends a run, and the waits that honour it."""

import contextlib
import queue
import time
from typing import TypeVar

Item = TypeVar("Item")
POLL_S = 0.05


class StoppedError(Exception):
    """A wait ended because its run was told to stop."""


class Stop:
    """Like threading.Event, but it takes no lock, so a signal handler may set it.

    It is also set whenever its parent is.
    """

    def __init__(self, parent: "Stop | None" = None) -> None:
        self._is_set = False
        self._parent = parent

    def set(self) -> None:
        self._is_set = True

    def is_set(self) -> bool:
        return self._is_set or bool(self._parent and self._parent.is_set())

    def wait(self, seconds: float) -> bool:
        """Sleep, unless stopped first. Returns whether it is set."""
        deadline = time.monotonic() + seconds
        while not self.is_set():
            left = deadline - time.monotonic()
            if left <= 0:
                break
            time.sleep(min(left, POLL_S))
        return self.is_set()

    def take(self, waiting: "queue.SimpleQueue[Item]") -> Item:
        """The queue's next item, or StoppedError."""
        while not self.is_set():
            with contextlib.suppress(queue.Empty):
                return waiting.get(timeout=POLL_S)
        raise StoppedError
