"""A few pictures for the page. Instruments are kept as outlines, so that they can be renamed."""

from dataclasses import dataclass, replace
from typing import Generic, NamedTuple, TypeVar

import cv2
import numpy as np

from robustsurg_deploy.description.model import ModelDescription
from robustsurg_deploy.drawing.overlay import Overlay, OverlayStyle
from robustsurg_deploy.runtime.instruments.instrument import Instrument, Point
from robustsurg_deploy.runtime.instruments.naming import Namer
from robustsurg_deploy.runtime.renaming import renamed
from robustsurg_deploy.runtime.result import Result
from robustsurg_deploy.scope.geometry import Box
from robustsurg_deploy.support.arrays import Array, Size
from robustsurg_deploy.support.pictures import as_data_address

Content = TypeVar("Content")
MAX_KEY_FRAMES = 12
OUTLINE_ERROR = 0.002  # of the frame's width


class Candidate(NamedTuple, Generic[Content]):
    confidence: float
    content: Content


class KeyFrameChoice(Generic[Content]):
    """Each slot of time keeps its most confident frame. Slots double whenever they run out."""

    def __init__(self) -> None:
        self._start = 0.0
        self._slot_seconds = 0.25
        self._slots: dict[int, Candidate[Content]] = {}

    def offer(self, time: float, confidence: float, content: Content) -> None:
        if not self._slots:
            self._start = time
        while (time - self._start) / self._slot_seconds >= MAX_KEY_FRAMES:
            by_confidence = sorted(self._slots.items(), key=lambda item: item[1].confidence)
            self._slots = {slot // 2: frame for slot, frame in by_confidence}
            self._slot_seconds *= 2
        slot = int((time - self._start) / self._slot_seconds)
        if slot not in self._slots or confidence > self._slots[slot].confidence + 0.005:
            self._slots[slot] = Candidate(confidence, content)

    @property
    def chosen(self) -> list[Candidate[Content]]:
        return [self._slots[slot] for slot in sorted(self._slots)]


@dataclass(frozen=True)
class Outline:
    live_track: int
    tip: Point
    polygons: list[list[int]]  # x, y, x, y and so on


@dataclass(frozen=True, kw_only=True)
class KeyFrame:
    index: int
    time: float
    confidence: float
    size: Size
    picture: str  # a data address; all but the instruments is painted
    outlines: list[Outline]
    hidden: tuple[Box, ...] = ()  # text and panels, which are black in the picture


def key_frame(
    result: Result,
    confidence: float,
    kept: Array,
    description: ModelDescription,
    style: OverlayStyle,
) -> KeyFrame:
    """Its picture is black where `kept` is 0. The paint is too, as it could trace large letters."""
    shown = (description.classes[index] for index in Overlay(description, style).class_ids)
    others = tuple(info.name for info in shown if info.role != "instrument")
    overlay = Overlay(description, replace(style, classes=others, side_by_side=False, legend=False))
    painted = overlay.video_frame(renamed(result, {}, Namer(description)))
    return KeyFrame(
        index=result.index,
        time=round(result.time, 6),
        confidence=confidence,
        size=result.source.size,
        picture=as_data_address(painted.pixels * kept[..., None], float(painted.pixel_aspect)),
        outlines=[
            _outline(each) for each in result.instruments if each.confidence >= style.min_confidence
        ],
    )


def _outline(instrument: Instrument) -> Outline:
    assert instrument.track is not None
    mask = instrument.mask.view(np.uint8)
    contours, _ = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    error = OUTLINE_ERROR * mask.shape[1]
    corners = (cv2.approxPolyDP(each, error, closed=True) for each in contours)
    polygons = [list(map(int, each.ravel())) for each in corners]
    return Outline(instrument.track, instrument.tip, polygons)
