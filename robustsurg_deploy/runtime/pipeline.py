"""Threads joined by bounded queues, so that stages overlap and memory stays flat."""

import contextlib
import queue
import threading
import time
from collections.abc import Callable, Generator
from typing import Any, Generic, TypeVar

from robustsurg_deploy.support.errors import RobustSurgError
from robustsurg_deploy.support.stopping import POLL_S, Stop, StoppedError

Item = TypeVar("Item")
DEPTH = 3
GRACE_S = 10  # for an output to write what it holds, once its run is told to stop
_END: Any = object()


class _Channel(Generic[Item]):
    """A bounded queue of SimpleQueues, which an interrupt cannot leave locked."""

    def __init__(self) -> None:
        self._items = queue.SimpleQueue[Item]()
        self._room = queue.SimpleQueue[None]()
        for _ in range(DEPTH):
            self._room.put(None)

    def put(self, item: Item, stop: Stop) -> None:
        stop.take(self._room)
        self._items.put(item)

    def end(self) -> None:
        self._items.put(_END)

    def items(self, stop: Stop) -> Generator[Item, None, None]:
        with contextlib.suppress(StoppedError):
            while (item := stop.take(self._items)) is not _END:
                self._room.put(None)
                yield item


def prefetched(
    items: Generator[Item, None, None], stop: Stop | None = None
) -> Generator[Item, None, None]:
    """Run a generator a few items ahead. Its error arrives after the items before it."""
    ahead = _Channel[Item]()
    done = Stop(stop)
    errors: list[BaseException] = []

    def produce() -> None:
        try:
            with contextlib.closing(items), contextlib.suppress(StoppedError):
                for item in items:
                    ahead.put(item, done)
        except BaseException as error:
            errors.append(error)
        ahead.end()

    thread = threading.Thread(target=produce, name="decode", daemon=True)
    thread.start()
    try:
        yield from ahead.items(done)
        if errors:
            raise errors[0]
    finally:
        done.set()
        thread.join(timeout=1)  # on a silent server it ends by itself at its time-out


class Worker(Generic[Item]):
    """Handles items in order on its own thread. Its error is raised by `put` or `finish`.

    What it has accepted is still handled after `stop` is set, if that takes under GRACE_S.
    """

    def __init__(
        self, handle: Callable[[Item], None], stop: Stop | None = None, threaded: bool = True
    ) -> None:
        """Without `threaded`, each item is handled within `put`."""
        self._handle = handle
        self._waiting = _Channel[Item]()
        self._patience = _AfterGrace(stop or Stop())
        self._error: BaseException | None = None
        self._thread = threading.Thread(target=self._run, name="output", daemon=True)
        if threaded:
            self._thread.start()

    @property
    def is_busy(self) -> bool:
        return self._thread.is_alive()

    def _run(self) -> None:
        for item in self._waiting.items(self._patience):
            if self._error is None:
                try:
                    self._handle(item)
                except BaseException as error:
                    self._error = error

    def put(self, item: Item) -> None:
        if self._error:
            raise self._error
        if not self.is_busy:
            self._handle(item)
            return
        with contextlib.suppress(StoppedError):  # `finish` reports it
            self._waiting.put(item, self._patience)

    def finish(self) -> None:
        self._waiting.end()
        while self.is_busy:
            if self._patience.is_set():
                raise RobustSurgError(f"an output did not stop within {GRACE_S} s")
            self._thread.join(POLL_S)
        if self._error:
            raise self._error


class _AfterGrace(Stop):
    def __init__(self, stop: Stop) -> None:
        super().__init__()
        self._stop = stop
        self._since: float | None = None

    def is_set(self) -> bool:
        if not self._stop.is_set():
            return False
        if self._since is None:
            self._since = time.monotonic()
        return time.monotonic() - self._since > GRACE_S
