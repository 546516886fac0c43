"""Frames, and what every source of frames offers."""

from collections.abc import Generator
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Protocol

from robustsurg_deploy.arrays import Image
from robustsurg_deploy.errors import InputError, RobustSurgError

DEFAULT_RATE = Fraction(25)


class CutOffError(RobustSurgError):
    """The source ended before it should have. The frames before this error are good."""


@dataclass(frozen=True)
class Frame:
    index: int  # in the source, counting frames that were skipped or dropped
    time: float  # seconds since the source's first frame
    duration: float
    pixels: Image  # upright
    pixel_aspect: Fraction = Fraction(1)  # a pixel's width over its height
    arrived: float | None = None  # time.perf_counter() when a live frame came in


@dataclass(frozen=True)
class Span:
    """The part of a source to take, in seconds, and at most how many frames a second."""

    start: float = 0
    end: float | None = None
    fps: float | None = None

    def __post_init__(self) -> None:
        if not 0 <= self.start < 1e9:
            raise InputError(f"the start must be a time from 0 on, not {self.start}")
        if self.end is not None and not self.start < self.end < 1e9:
            raise InputError(f"the end ({self.end} s) must come after the start ({self.start} s)")
        if self.fps is not None and not 1e-4 < self.fps < 1e6:
            raise InputError(f"fps must be a number above 0, not {self.fps}")


class SpanFilter:
    """Decides, frame by frame in time order, which ones a span takes."""

    SLACK = 1e-3  # containers round timestamps to milliseconds

    def __init__(self, span: Span) -> None:
        self._span, self._last_slot = span, -1

    def is_past(self, time: float) -> bool:
        return self._span.end is not None and time >= self._span.end - self.SLACK

    def takes(self, time: float) -> bool:
        elapsed = time - self._span.start + self.SLACK
        if elapsed < 0 or self._span.fps is None:
            return elapsed >= 0
        previous, self._last_slot = self._last_slot, int(elapsed * self._span.fps)
        return self._last_slot > previous

    def shown_for(self, duration: float) -> float:
        return max(duration, 1 / self._span.fps) if self._span.fps else duration


class Source(Protocol):
    name: str  # safe to print and store: never holds credentials
    path: Path | None  # the user's file or folder, if it is one
    rate: Fraction
    frame_count: int | None  # an estimate, for progress
    is_live: bool
    dropped: int

    def frames(self) -> Generator[Frame, None, None]:
        """Opens the source; closing the generator releases it."""


def title_of(source: Source) -> str:
    """Its name without folders, which can identify people."""
    return source.path.absolute().name if source.path else source.name


def count_in_span(span: Span, rate: Fraction, duration: float | None) -> int | None:
    ends = [end for end in (span.end, duration) if end is not None]
    if not ends:
        return None
    return max(0, round((min(ends) - span.start) * min(float(rate), span.fps or float("inf"))))
