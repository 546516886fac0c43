"""Sources that do not wait for the model: the newest frame wins, and the rest are counted."""

import contextlib
import threading
import time
from collections.abc import Callable, Generator
from dataclasses import replace
from pathlib import Path

from robustsurg_deploy.video.frame import DEFAULT_RATE, Frame, Source, Span, SpanFilter

Feed = Callable[[threading.Event], Generator[Frame, None, None]]  # runs until the event is set


class LiveSource:
    is_live = True
    path: Path | None = None

    def __init__(self, name: str, feed: Feed, span: Span) -> None:
        self.name, self._feed, self._span = name, feed, span
        self.rate, self.dropped = DEFAULT_RATE, 0
        self.frame_count: int | None = None

    def frames(self) -> Generator[Frame, None, None]:
        changed, stop = threading.Condition(), threading.Event()
        newest: list[Frame] = []
        ending: list[BaseException | None] = []

        def receive() -> None:
            wanted, error = SpanFilter(self._span), None
            try:
                with contextlib.closing(self._feed(stop)) as feed:
                    for frame in feed:
                        if stop.is_set() or wanted.is_past(frame.time):
                            break
                        if wanted.takes(frame.time):
                            with changed:
                                self.dropped += len(newest)
                                newest[:] = [frame]
                                changed.notify()
            except BaseException as raised:
                error = raised
            with changed:
                ending.append(error)
                changed.notify()

        receiver = threading.Thread(target=receive, name="receive", daemon=True)
        receiver.start()
        try:
            while True:
                with changed:
                    changed.wait_for(lambda: newest or ending)
                    if not newest:
                        break
                    frame = newest.pop()
                yield frame
            if ending[0]:
                raise ending[0]
        finally:
            stop.set()
            receiver.join(timeout=1)  # on a silent feed it ends by itself at its time-out


def at_own_pace(source: Source) -> LiveSource:
    """Play a recording as if it were a camera."""

    def feed(stop: threading.Event) -> Generator[Frame, None, None]:
        origin = None
        with contextlib.closing(source.frames()) as frames:
            for frame in frames:
                origin = time.perf_counter() - frame.time if origin is None else origin
                if stop.wait(origin + frame.time - time.perf_counter()):
                    return
                yield replace(frame, arrived=origin + frame.time)

    live = LiveSource(source.name, feed, Span())
    live.path, live.rate, live.frame_count = source.path, source.rate, source.frame_count
    return live
