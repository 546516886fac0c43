"""The newest result of something that is playing, so that a slow browser never falls behind."""

import threading

from robustsurg_deploy.runtime.result import Result


class Latest:
    def __init__(self) -> None:
        self.count = 0
        self.has_ended = False
        self._result: Result | None = None
        self._changed = threading.Condition()

    def put(self, result: Result) -> None:
        with self._changed:
            self._result = result
            self.count += 1
            self._changed.notify_all()

    def end(self) -> None:
        with self._changed:
            self.has_ended = True
            self._changed.notify_all()

    def newer_than(self, count: int, timeout: float | None) -> tuple[int, Result | None]:
        with self._changed:
            self._changed.wait_for(lambda: self.count > count or self.has_ended, timeout)
            return self.count, self._result if self.count > count else None
