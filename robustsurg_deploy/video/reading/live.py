"""Sources that do not wait for the model: the newest frame wins, and the rest are counted."""

import collections
import contextlib
import queue
import threading
import time
from collections.abc import Callable, Generator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from robustsurg_deploy.support.stopping import Stop, StoppedError
from robustsurg_deploy.video.frame import DEFAULT_RATE, Frame
from robustsurg_deploy.video.source import Omissions, Source
from robustsurg_deploy.video.span import Span, SpanFilter


class PendingFrame(NamedTuple):
    """A frame that is slow to make. Making those that are dropped would let a feed fall behind."""

    time: float
    make: Callable[[], Frame]


Feed = Callable[[Stop], Generator[Frame | PendingFrame, None, None]]  # runs until it is stopped


class LiveSource:
    is_live = True
    is_recording = False  # one that is played at its own pace
    is_rate_assumed = False
    path: Path | None = None

    def __init__(
        self, name: str, feed: Feed, span: Span, omissions: Omissions | None = None
    ) -> None:
        self.name = name
        self.paths: list[Path] = []
        self._feed = feed
        self._span = span
        self.rate = DEFAULT_RATE
        self.dropped = 0
        self.omissions = omissions or Omissions(name)
        self.frame_count: int | None = None

    def frames(self, stop: Stop | None = None) -> Generator[Frame, None, None]:
        done = Stop(stop)
        errors: list[BaseException] = []
        newest = collections.deque[tuple[int, Frame | PendingFrame]](maxlen=1)
        bell = queue.SimpleQueue[bool]()  # True for each frame, and False at the end

        def receive() -> None:
            wanted = SpanFilter(self._span)
            count = 0
            try:
                with contextlib.closing(self._feed(done)) as feed:
                    for frame in feed:
                        if done.is_set() or wanted.is_past(frame.time):
                            break
                        if wanted.takes(frame.time):
                            count += 1
                            newest.append((count, frame))
                            bell.put(True)
            except BaseException as error:
                errors.append(error)
            bell.put(False)

        receiver = threading.Thread(target=receive, name="receive", daemon=True)
        receiver.start()
        try:
            taken = 0
            with contextlib.suppress(StoppedError):
                while done.take(bell):
                    if newest:
                        count, frame = newest.pop()
                        self.dropped += count - taken - 1
                        taken = count
                        yield frame.make() if isinstance(frame, PendingFrame) else frame
            if errors:
                raise errors[0]
        finally:
            done.set()
            receiver.join(timeout=1)  # on a silent feed it ends by itself at its time-out


def at_own_pace(source: Source) -> LiveSource:
    """Play a recording as if it were a camera."""

    def feed(stop: Stop) -> Generator[Frame, None, None]:
        origin = None
        with contextlib.closing(source.frames()) as frames:
            for frame in frames:
                if origin is None:
                    origin = time.perf_counter() - frame.time
                if stop.wait(origin + frame.time - time.perf_counter()):
                    return
                yield replace(frame, arrived=origin + frame.time)

    live = LiveSource(source.name, feed, Span(), source.omissions)
    live.is_recording = True
    live.path = source.path
    live.paths = source.paths
    live.is_rate_assumed = source.is_rate_assumed
    live.rate = source.rate
    live.frame_count = source.frame_count
    return live
