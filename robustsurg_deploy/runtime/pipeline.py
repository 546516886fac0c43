"""Threads joined by bounded queues, so that stages overlap and memory stays flat."""

import contextlib
import queue
import threading
from collections.abc import Callable, Generator
from typing import Any, Generic, TypeVar

Item = TypeVar("Item")
DEPTH = 3
_END: Any = object()


def prefetched(items: Generator[Item, None, None]) -> Generator[Item, None, None]:
    """Run a generator a few items ahead. Its error arrives after the items before it."""
    ahead: queue.Queue[Item] = queue.Queue(DEPTH)
    stop, errors = threading.Event(), list[BaseException]()

    def produce() -> None:
        try:
            with contextlib.closing(items):
                for item in items:
                    ahead.put(item)
                    if stop.is_set():
                        return
        except BaseException as error:
            errors.append(error)
        ahead.put(_END)

    thread = threading.Thread(target=produce, name="decode", daemon=True)
    thread.start()
    try:
        while (item := ahead.get()) is not _END:
            yield item
        if errors:
            raise errors[0]
    finally:
        stop.set()
        while not ahead.empty():
            ahead.get()
        thread.join(timeout=5)


class Worker(Generic[Item]):
    """Handles items in order on its own thread. Its error is raised by `put` or `finish`."""

    def __init__(self, handle: Callable[[Item], None]) -> None:
        self._handle = handle
        self._waiting: queue.Queue[Item] = queue.Queue(DEPTH)
        self._error: BaseException | None = None
        self._thread = threading.Thread(target=self._run, name="output", daemon=True)
        self._thread.start()

    def _run(self) -> None:
        while (item := self._waiting.get()) is not _END:
            if self._error is None:
                try:
                    self._handle(item)
                except BaseException as error:
                    self._error = error

    def put(self, item: Item) -> None:
        if self._error:
            raise self._error
        self._waiting.put(item)

    def finish(self) -> None:
        self._waiting.put(_END)
        self._thread.join()
        if self._error:
            raise self._error
