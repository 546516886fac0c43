"""The part of a source to take."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction

from robustsurg_deploy.support.errors import RobustSurgError, SettingError
from robustsurg_deploy.video.frame import Payload, Slot


@dataclass(frozen=True)
class Span:
    """The part of a source to take, in seconds, and at most how many frames a second."""

    start: float = 0
    end: float | None = None
    fps: float | None = None

    def __post_init__(self) -> None:
        if not 0 <= self.start < 1e9:
            raise SettingError(f"the start must be a time from 0 on, not {self.start}")
        if self.end is not None and not self.start < self.end < 1e9:
            raise SettingError(f"the end ({self.end} s) must come after the start ({self.start} s)")
        if self.fps is not None and not 1e-4 < self.fps < 1e6:
            raise SettingError(f"fps must be a number above 0, not {self.fps}")

    def of(self, timed: Iterable[tuple[Slot, Payload]]) -> Iterator[tuple[Slot, Payload]]:
        """What the span takes. A frame lasts through those that `fps` leaves out after it."""
        wanted = SpanFilter(self)
        held: list[tuple[Slot, Payload]] = []
        try:
            for slot, payload in timed:
                if wanted.is_past(slot.time):
                    break
                if not wanted.takes(slot.time):
                    end = slot.time + slot.duration
                    held = [(kept._replace(duration=end - kept.time), of) for kept, of in held]
                elif self.fps is None:
                    yield slot, payload
                else:
                    yield from held
                    held = [(slot, payload)]
        except RobustSurgError:
            yield from held
            raise
        yield from held


class SpanFilter:
    """Decides, frame by frame in time order, which ones a span takes."""

    SLACK = 1e-3  # containers round timestamps to milliseconds

    def __init__(self, span: Span) -> None:
        self._span = span
        self._last_slot = -1

    def is_past(self, time: float) -> bool:
        return self._span.end is not None and time >= self._span.end - self.SLACK

    def takes(self, time: float) -> bool:
        elapsed = time - self._span.start + self.SLACK
        if elapsed < 0 or self._span.fps is None:
            return elapsed >= 0
        previous = self._last_slot
        self._last_slot = int(elapsed * self._span.fps)
        return self._last_slot > previous


def count_in_span(span: Span, rate: Fraction, duration: float | None) -> int | None:
    ends = [end for end in (span.end, duration) if end is not None]
    if not ends:
        return None
    return max(0, round((min(ends) - span.start) * min(float(rate), span.fps or float("inf"))))
