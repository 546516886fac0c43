"""Frames, and what every source of frames offers."""

import logging
from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Protocol, TypeVar

from robustsurg_deploy.support.arrays import Image, Size
from robustsurg_deploy.support.errors import RobustSurgError, SettingError
from robustsurg_deploy.video.planes import Planes

DEFAULT_RATE = Fraction(25)
Payload = TypeVar("Payload")

log = logging.getLogger(__name__)


class CutOffError(RobustSurgError):
    """The source ended before it should have. The frames before this error are good."""


class Slot(NamedTuple):
    """A frame's place in its source, as `Frame` has it."""

    index: int  # type: ignore[assignment]
    time: float
    duration: float


@dataclass(frozen=True, kw_only=True, eq=False)
class BaseFrame:
    """All of a frame but its picture, which is upright."""

    index: int  # in the source, counting frames that were skipped, dropped or lost
    time: float  # seconds since the source's first frame
    duration: float
    pixel_aspect: Fraction = Fraction(1)  # a pixel's width over its height
    arrived: float | None = None  # time.perf_counter() when a live frame came in

    @property
    def slot(self) -> Slot:
        return Slot(self.index, self.time, self.duration)

    def with_picture(self, picture: Image | Planes) -> "Frame":
        return frame_at(self.slot, picture, self.pixel_aspect, self.arrived)


@dataclass(frozen=True, kw_only=True, eq=False)
class RgbFrame(BaseFrame):
    pixels: Image
    reduction: ClassVar[int] = 1

    @property
    def size(self) -> Size:
        return self.pixels.shape[:2]

    @property
    def preview(self) -> Image:
        """The RGB picture that is cheap to have. It is `reduction` times smaller than the frame."""
        return self.pixels


@dataclass(frozen=True, kw_only=True, eq=False)
class YuvFrame(BaseFrame):
    """Its full-size RGB pixels are made only if someone reads them."""

    planes: Planes
    reduction: ClassVar[int] = 2

    @cached_property
    def pixels(self) -> Image:
        return self.planes.to_rgb()

    @property
    def size(self) -> Size:
        return self.planes.y.shape[:2]

    @property
    def preview(self) -> Image:
        return self.planes.half_size

    def __reduce__(self) -> tuple[Any, ...]:
        """It is pickled as an RGB frame, since a decoder's picture cannot be."""
        return frame_at, (self.slot, self.pixels, self.pixel_aspect, self.arrived)


Frame = RgbFrame | YuvFrame


def frame_at(
    slot: Slot,
    picture: Image | Planes,
    pixel_aspect: Fraction = Fraction(1),
    arrived: float | None = None,
) -> Frame:
    """A frame of whichever kind the picture is."""
    shared: dict[str, Any] = slot._asdict() | {"pixel_aspect": pixel_aspect, "arrived": arrived}
    if isinstance(picture, Planes):
        return YuvFrame(planes=picture, **shared)
    return RgbFrame(pixels=picture, **shared)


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


class Omissions:
    """What a source could not give, or left out. Each note is also logged, once."""

    def __init__(self, name: str) -> None:
        self._name = name
        self.lost = 0
        self.notes: list[str] = []

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)
            log.warning("%s: %s", self._name, text)


class Source(Protocol):
    name: str  # safe to print and store: never holds credentials or a folder's name
    path: Path | None  # the user's file or folder, if it is one
    rate: Fraction
    frame_count: int | None  # an estimate, for progress
    is_live: bool
    dropped: int
    omissions: Omissions

    def frames(self) -> Generator[Frame, None, None]:
        """Opens the source; closing the generator releases it."""


def evenly_timed(items: Iterable[Payload], rate: Fraction) -> Iterator[tuple[Slot, Payload]]:
    for index, item in enumerate(items):
        yield Slot(index, float(index / rate), float(1 / rate)), item


def count_in_span(span: Span, rate: Fraction, duration: float | None) -> int | None:
    ends = [end for end in (span.end, duration) if end is not None]
    if not ends:
        return None
    return max(0, round((min(ends) - span.start) * min(float(rate), span.fps or float("inf"))))
