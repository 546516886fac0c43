"""A frame: its picture, and its place in its source."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, TypeVar

from robustsurg_deploy.support.arrays import Image, Size
from robustsurg_deploy.video.planes import Planes

DEFAULT_RATE = Fraction(25)
Payload = TypeVar("Payload")


class Slot(NamedTuple):
    """A frame's place in its source, as `Frame` has it."""

    index: int  # type: ignore[assignment]
    time: float
    duration: float


class Picture(NamedTuple):
    content: Image | Planes
    pixel_aspect: Fraction = Fraction(1)


Timed = tuple[Slot, Callable[[], Picture]]  # the picture is made only if the frame is taken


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


def evenly_timed(items: Iterable[Payload], rate: Fraction) -> Iterator[tuple[Slot, Payload]]:
    for index, item in enumerate(items):
        yield Slot(index, float(index / rate), float(1 / rate)), item
