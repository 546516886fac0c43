"""The instruments in one frame."""

from collections.abc import Iterable
from dataclasses import InitVar, dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import cv2
import numpy as np

from robustsurg_deploy.runtime.instruments.instance_map import InstanceMap
from robustsurg_deploy.scope.geometry import Box
from robustsurg_deploy.support.arrays import Array

Point = tuple[float, float]  # x, y


@dataclass(frozen=True, kw_only=True)
class Detection:
    """All that is known of an instrument but its pixels. Drawing and reports read these.

    A session lists one from its track's very first frame, before it is settled.
    """

    number: int  # in the instance map
    name: str
    name_confidence: float
    kind_scores: tuple[float, ...]  # a probability for each of `Namer.kinds`, by this frame alone
    confidence: float
    head_margin: float | None = None  # the log odds by which `kind_scores` were softened
    class_id: int  # that the mask gives it, which follows from its name
    trail: tuple[Point, ...]  # its latest tips, oldest first
    base: Point  # where its shaft leaves the picture, or else its near end
    at_rim: bool  # it touches the rim of the scope's picture
    area: float  # as a share of the scope's picture
    track: int | None = None
    is_settled: bool = True  # False while it may be a passing speck

    @property
    def tip(self) -> Point:
        return self.trail[-1]


@dataclass(frozen=True, kw_only=True)
class Instrument:
    name: str
    name_confidence: float  # that its likeliest kind is right
    confidence: float  # that it is an instrument, from 0.5 to 1
    tip: Point  # in the frame's pixels, on the working end
    track: int | None  # the same from frame to frame of a session; None without one
    instance_map: InitVar[InstanceMap]
    number: InitVar[int]
    if TYPE_CHECKING:  # they are not fields, so that `asdict` gives the public ones alone
        _instance_map: InstanceMap = field(init=False)
        _number: int = field(init=False)

    def __post_init__(self, instance_map: InstanceMap, number: int) -> None:
        object.__setattr__(self, "_instance_map", instance_map)
        object.__setattr__(self, "_number", number)

    @cached_property
    def mask(self) -> Array:
        """HxW bool."""
        return self._instance_map.whole == self._number

    @cached_property
    def box(self) -> Box:
        """The bounds of its mask."""
        left, top, width, height = cv2.boundingRect(self.mask.view(np.uint8))
        return Box(top, left, top + height, left + width)

    @property
    def xyxy(self) -> tuple[int, int, int, int]:
        """The same bounds as left, top, right and bottom."""
        return self.box.left, self.box.top, self.box.right, self.box.bottom


class Instruments(list[Instrument]):
    """A list that also owns the instance map, from which their masks are cut."""

    def __init__(self, detections: Iterable[Detection], instance_map: InstanceMap) -> None:
        self.detections = tuple(detections)
        self.instance_map = instance_map
        super().__init__(
            Instrument(
                name=each.name,
                name_confidence=each.name_confidence,
                confidence=each.confidence,
                tip=each.tip,
                track=each.track,
                instance_map=instance_map,
                number=each.number,
            )
            for each in self.detections
        )
