"""Frames to H.264 packets."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

import av
import cv2
import numpy as np

from robustsurg_deploy.support.arrays import Image, Size
from robustsurg_deploy.video.frame import Frame, YuvFrame
from robustsurg_deploy.video.planes import BT709, Planes
from robustsurg_deploy.video.pyav import Packet

TIME_BASE = Fraction(1, 120000)  # exact for milliseconds and for all the broadcast rates
# x264's quickest search, with the entropy coder and the filters of its slower presets.
X264 = {
    "preset": "ultrafast",
    "crf": "20",
    "g": "50",
    "x264-params": "cabac=1:8x8dct=1:deblock=0,0",
}


@dataclass(frozen=True)
class Codec:
    name: str = "libx264"
    options: Mapping[str, str] = field(default_factory=X264.copy)
    threads: int = 0  # 0 leaves it to choose


CodecChoice = Callable[[Size], Codec]  # asked once the frames' size is known


class Encoder:
    """The first frame sets the size and the colour matrix; later ones are made to fit."""

    def __init__(self, container: Any, first: Frame, rate: Fraction, codec: Codec) -> None:
        self.origin = first.time
        self.end = 0
        self._last_stamp = -1
        self._size = first.size
        planes = first.planes if isinstance(first, YuvFrame) else Planes.of(first.pixels)
        self._coding = planes.colour_space, planes.colour_range
        self._stream = container.add_stream(codec.name, rate, dict(codec.options))
        context = self._stream.codec_context
        context.height, context.width = planes.y.shape
        context.pix_fmt = "yuv420p"
        context.thread_count = codec.threads
        context.thread_type = "SLICE" if codec.options.get("tune") == "zerolatency" else "FRAME"
        context.time_base = self._stream.time_base = TIME_BASE
        context.sample_aspect_ratio = first.pixel_aspect
        context.colorspace, context.color_range = self._coding
        context.color_primaries = context.color_trc = BT709

    def encode(self, frame: Frame) -> list[Packet]:
        planes = self._planes_of(frame)
        picture = av.VideoFrame(planes.y.shape[1], len(planes.y), "yuv420p")
        for target, plane in zip(picture.planes, (planes.y, planes.u, planes.v), strict=True):
            np.frombuffer(target, np.uint8).reshape(len(plane), -1)[:, : target.width] = plane  # type: ignore[call-overload]
        self._last_stamp = max(self._last_stamp + 1, round((frame.time - self.origin) / TIME_BASE))
        picture.pts = self._last_stamp
        picture.time_base = TIME_BASE
        self.end = self._last_stamp + max(1, round(frame.duration / TIME_BASE))
        return self._stream.encode(picture)

    def flush(self) -> list[Packet]:
        return self._stream.encode(None)

    def _planes_of(self, frame: Frame) -> Planes:
        if isinstance(frame, YuvFrame) and frame.size == self._size:
            coding = frame.planes.colour_space, frame.planes.colour_range
            if coding == self._coding:
                return frame.planes
        return Planes.of(_fitted(frame.pixels, self._size), *self._coding)


def _fitted(pixels: Image, size: Size) -> Image:
    if pixels.shape[:2] == size:
        return pixels
    scale = min(size[0] / pixels.shape[0], size[1] / pixels.shape[1])
    height, width = (max(1, round(side * scale)) for side in pixels.shape[:2])
    top, left = (size[0] - height) // 2, (size[1] - width) // 2
    resized = cv2.resize(pixels, (width, height), interpolation=cv2.INTER_AREA)
    margins = top, size[0] - height - top, left, size[1] - width - left
    return cv2.copyMakeBorder(resized, *margins, cv2.BORDER_CONSTANT)
