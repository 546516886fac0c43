"""Every result of a run, kept on disk so that any frame can be drawn again without the model."""

import bisect
import io
import pickle
import threading
import zlib
from array import array
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import av
import numpy as np

from robustsurg_deploy.runtime.instruments.instrument import Layout
from robustsurg_deploy.runtime.result import Result
from robustsurg_deploy.runtime.upsampling import FineMask
from robustsurg_deploy.video.frame import DEFAULT_RATE, Frame
from robustsurg_deploy.video.reading.decoding import PictureConverter
from robustsurg_deploy.video.writing.encoding import X264, Codec, Encoder

# One packet for each frame as it comes, and never far to the last key frame.
CLEAN_COPY = Codec(options=X264 | {"tune": "zerolatency", "crf": "19", "g": "15"}, threads=1)
LOGIT_STEP = 1 / 24  # logits are kept in a byte, as their distance below the cell's highest


class Review:
    """A sink for a run. Each record is a frame as H.264, unpainted, and what the model found."""

    destination = None

    def __init__(self, path: Path) -> None:
        self._path = path
        self._ends, self._times, self._keys = array("q", [0]), array("d"), array("q")
        self._size: object = None
        self._reader, self._lock = _Reader(self), threading.Lock()

    def __len__(self) -> int:
        return len(self._times)

    def write(self, result: Result) -> None:
        frame = result.source
        if frame.size != self._size:
            self._container, self._size = av.open(io.BytesIO(), "w", "h264"), frame.size
            self._encoder = Encoder(self._container, frame, DEFAULT_RATE, CLEAN_COPY)
        (packet,) = self._encoder.encode(frame)
        below = ((result.logits.max(axis=0) - result.logits) / LOGIT_STEP).round().clip(0, 255)
        layout = result.instruments[0].layout if result.instruments else None
        record = {
            "packet": bytes(packet),
            "frame": (frame.index, frame.time, frame.duration, frame.pixel_aspect, frame.size),
            "logits": (zlib.compress(below.astype(np.uint8).tobytes(), 1), below.shape),
            "found": (result.familiar, result.scope, result.stage_seconds),
            "instruments": [replace(each, layout=None) for each in result.instruments],  # type: ignore[arg-type]
            "layout": layout and (layout.owners, layout.class_ids),
        }
        with self._path.open("ab") as file:
            pickle.dump(record, file)
            self._ends.append(file.tell())
        self._keys.append(len(self) if packet.is_keyframe else self._keys[-1])
        self._times.append(frame.time)

    def close(self, partial: str | None) -> None:
        pass

    def position_at(self, time: float) -> int:
        return max(0, bisect.bisect(self._times, time + 1e-4) - 1)

    def result(self, position: int) -> Result:
        with self._lock:
            return self._reader.result(position)

    def results(self) -> Iterator[Result]:
        return map(_Reader(self).result, range(len(self)))

    def records(self, first: int, last: int) -> Iterator[dict[str, Any]]:
        with self._path.open("rb") as file:
            file.seek(self._ends[first])
            yield from (pickle.load(file) for _ in range(first, last + 1))

    def key_before(self, position: int) -> int:
        return self._keys[position]


class _Reader:
    """Goes on from its last frame where it can, and else from a key frame."""

    def __init__(self, review: Review) -> None:
        self._review, self._position = review, -1
        self._decoder: Any = av.CodecContext.create("h264", "r")
        self._decoder.thread_count = 1

    def result(self, position: int) -> Result:
        key = self._review.key_before(position)
        first = self._position + 1 if key <= self._position <= position else key
        for record in self._review.records(first, position):
            (picture,) = self._decoder.decode(av.Packet(record["packet"]))
            self._last = record, picture
        self._position = position
        return _restored(self._last[0], PictureConverter(self._decoder, "review")(self._last[1])[0])


def _restored(record: dict[str, Any], pixels: Any) -> Result:
    index, time, duration, aspect, size = record["frame"]
    frame, (familiar, scope, seconds) = (
        Frame(index, time, duration, pixels, aspect),
        record["found"],
    )
    if frame.size != size:  # an odd side was padded
        frame = frame.changed(pixels=np.ascontiguousarray(frame.pixels[: size[0], : size[1]]))
    packed, shape = record["logits"]
    logits = np.frombuffer(zlib.decompress(packed), np.uint8).reshape(shape) * np.float32(
        -LOGIT_STEP
    )
    mask = FineMask(logits, scope, size)
    layout = record["layout"] and Layout(record["layout"][0], mask, record["layout"][1])
    instruments = [replace(each, layout=layout) for each in record["instruments"]]
    return Result(mask, familiar, scope.box, logits, frame, seconds, scope.outline, instruments)
