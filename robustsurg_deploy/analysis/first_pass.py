"""What the model found in each frame. It is kept on disk, and all of a report is made from it."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from pydantic import TypeAdapter

from robustsurg_deploy.analysis.areas import shares_and_confidence
from robustsurg_deploy.analysis.camera import CameraMotion
from robustsurg_deploy.description.views import View
from robustsurg_deploy.runtime.instruments.instrument import Detection, Instrument, Point
from robustsurg_deploy.runtime.result import Result
from robustsurg_deploy.scope.geometry import Box

MAX_DROPPED_S = 1.0  # a frame stands for those that a live run dropped after it, up to this


@dataclass(frozen=True, kw_only=True)
class Sighting:
    """One instrument in one frame. Points are in the frame's pixels."""

    live_track: int
    kind_scores: tuple[float, ...]
    confidence: float
    tip: Point
    tip_depth: float  # from the rim, in widths of the picture
    base: Point
    at_rim: bool
    box: Box


@dataclass(kw_only=True)
class Observation:
    """One frame."""

    index: int
    time: float
    end: float
    familiar: bool | None
    view: View | None = None
    shares: tuple[float, ...]
    confidence: float
    picture: Box
    pixel_aspect: float
    camera: tuple[float, ...]  # the six numbers that `CameraMotion` gives
    sightings: tuple[Sighting, ...]

    @property
    def seconds(self) -> float:
        return self.end - self.time

    @property
    def width(self) -> float:
        """Of the scope's picture, in square pixels."""
        return self.picture.size[1] * self.pixel_aspect

    def in_widths(self, point: Point) -> complex:
        """As x + iy, from the middle of the scope's picture."""
        top, left, bottom, right = self.picture
        x = (point[0] - (left + right) / 2) * self.pixel_aspect
        y = point[1] - (top + bottom) / 2
        return complex(x, y) / self.width


_LINE = TypeAdapter(Observation)


class Observer:
    """Give it one video's results in order."""

    def __init__(self, instrument_ids: list[int]) -> None:
        self._camera = CameraMotion(instrument_ids)

    def __call__(self, result: Result) -> Observation:
        shares, confidence = shares_and_confidence(result)
        pairs = zip(result.instruments.detections, result.instruments, strict=True)
        return Observation(
            index=result.index,
            time=round(result.time, 6),
            end=round(result.time + result.source.duration, 6),
            familiar=result.familiar,
            view=result.view,
            shares=tuple(shares.round(4).tolist()),
            confidence=round(confidence, 4),
            picture=result.box,
            pixel_aspect=float(result.source.pixel_aspect),
            camera=tuple(self._camera(result).round(6).ravel().tolist()),
            sightings=tuple(_sighting(*pair, result) for pair in pairs),
        )


def _sighting(detection: Detection, instrument: Instrument, result: Result) -> Sighting:
    assert detection.track is not None
    rim = result.scope.corners.astype(np.float32)
    depth = cv2.pointPolygonTest(rim, detection.tip, measureDist=True)
    return Sighting(
        live_track=detection.track,
        kind_scores=tuple(round(score, 5) for score in detection.kind_scores),
        confidence=round(detection.confidence, 3),
        tip=_rounded(detection.tip),
        tip_depth=round(depth / result.box.size[1], 3),
        base=_rounded(detection.base),
        at_rim=detection.at_rim,
        box=instrument.box,
    )


def _rounded(point: Point) -> Point:
    return round(point[0], 1), round(point[1], 1)


def as_line(observation: Observation) -> str:
    return f"{_LINE.dump_json(observation).decode()}\n"


@dataclass(frozen=True)
class StoredObservations:
    """Reads a file of such lines anew for each loop over it, so memory stays flat."""

    path: Path

    def __iter__(self) -> Iterator[Observation]:
        held = None
        with self.path.open("rb") as lines:
            for frame in map(_LINE.validate_json, lines):
                if held:
                    if frame.time - held.end <= MAX_DROPPED_S:
                        held.end = max(held.time, frame.time)
                    yield held
                held = frame
        if held:
            yield held
