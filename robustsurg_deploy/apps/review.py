"""Every result of a run, kept on disk so that any frame can be drawn again without the model."""

import bisect
import io
import pickle
import threading
from array import array
from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import numpy as np

from robustsurg_deploy.analysis.page import Report
from robustsurg_deploy.apps.packed_logits import PackedLogits
from robustsurg_deploy.description.model import ModelDescription
from robustsurg_deploy.description.views import View
from robustsurg_deploy.drawing.overlay import OverlayStyle
from robustsurg_deploy.runtime.instruments.instance_map import InstanceMap
from robustsurg_deploy.runtime.instruments.instrument import Detection, Instruments
from robustsurg_deploy.runtime.result import Result
from robustsurg_deploy.runtime.upsampling import FineMask
from robustsurg_deploy.scope.geometry import Scope
from robustsurg_deploy.sharing.key_frames import cleaned_key_frame
from robustsurg_deploy.support.arrays import Image, Mask, Size
from robustsurg_deploy.video.frame import DEFAULT_RATE, RgbFrame, Slot, frame_at
from robustsurg_deploy.video.planes import Planes
from robustsurg_deploy.video.reading.decoding import PictureConverter
from robustsurg_deploy.video.writing.encoding import X264, Codec, Encoder

# One packet for each frame as it comes, and never far to the last key frame.
CLEAN_COPY = Codec(options=X264 | {"tune": "zerolatency", "crf": "19", "g": "15"}, threads=1)


@dataclass(frozen=True, kw_only=True)
class Record:
    """A result as it is kept: its frame as H.264, unpainted, and what the model found."""

    packet: bytes
    slot: Slot
    pixel_aspect: Fraction
    size: Size
    is_rgb: bool
    scope: Scope
    logits: PackedLogits
    familiar: bool | None
    view: View | None
    stage_seconds: dict[str, float]
    detections: tuple[Detection, ...]
    coarse_instances: Mask
    instrument_ids: list[int]

    @classmethod
    def of(cls, result: Result, packet: bytes) -> "Record":
        instruments = result.instruments
        return cls(
            packet=packet,
            slot=result.source.slot,
            pixel_aspect=result.source.pixel_aspect,
            size=result.source.size,
            is_rgb=isinstance(result.source, RgbFrame),
            scope=result.scope,
            logits=PackedLogits.of(result.logits),
            familiar=result.familiar,
            view=result.view,
            stage_seconds=result.stage_seconds,
            detections=instruments.detections,
            coarse_instances=instruments.instance_map.coarse,
            instrument_ids=instruments.instance_map.class_ids,
        )

    def result(self, picture: Image | Planes, description: ModelDescription) -> Result:
        """`picture` is its packet, decoded."""
        frame = frame_at(self.slot, picture, self.pixel_aspect)
        if self.is_rgb:  # then its sides and its box may be odd, which planes cannot be
            height, width = self.size
            frame = frame.with_picture(np.ascontiguousarray(frame.pixels[:height, :width]))
        mask = FineMask(self.logits.unpacked(), self.scope, self.size)
        instance_map = InstanceMap(self.coarse_instances, mask, self.instrument_ids)
        return Result(
            source=frame,
            description=description,
            fine_mask=mask,
            familiar=self.familiar,
            view=self.view,
            instruments=Instruments(self.detections, instance_map),
            stage_seconds=self.stage_seconds,
        )


class Review:
    """A sink for a run, which keeps a record of each result."""

    destination = None
    report: Report  # once the run has ended; a correction replaces it

    def __init__(self, path: Path) -> None:
        self._path = path
        self._ends = array("q", [0])
        self._times = array("d")
        self._keys = array("q")
        self._size: object = None
        self._key_results: list[Result] = []
        self._reader = _Reader(self)
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return len(self._times)

    def write(self, result: Result) -> None:
        frame = result.source
        self.description = result.description
        if frame.size != self._size:
            self._container = av.open(io.BytesIO(), "w", "h264")
            self._size = frame.size
            self._encoder = Encoder(self._container, frame, DEFAULT_RATE, CLEAN_COPY)
        (packet,) = self._encoder.encode(frame)
        with self._path.open("ab") as file:
            pickle.dump(Record.of(result, bytes(packet)), file)
            self._ends.append(file.tell())
        self._keys.append(len(self) if packet.is_keyframe else self._keys[-1])
        self._times.append(frame.time)

    def close(self, partial: str | None) -> None:
        pass

    def position_at(self, time: float) -> int:
        return max(0, bisect.bisect(self._times, time + 1e-4) - 1)

    def nearest_position(self, position: int) -> int:
        return min(max(position, 0), len(self) - 1)

    def show(self, report: Report) -> None:
        self.report = report
        places = (self.position_at(key.time) for key in report.key_frames)
        self._key_results = list(map(_Reader(self).result, places))

    def report_in(self, style: OverlayStyle) -> Report:
        """With its key frames painted anew."""
        report = self.report
        key_frames = [
            cleaned_key_frame(result, key.confidence, key.hidden, report.description, style)
            for key, result in zip(report.key_frames, self._key_results, strict=True)
        ]
        return replace(report, key_frames=key_frames)

    def result(self, position: int) -> Result:
        """Under the report's names and numbers."""
        with self._lock:
            return self.report.renamed(self._reader.result(position))

    def results(self) -> Iterator[Result]:
        """As the session gave them."""
        return map(_Reader(self).result, range(len(self)))

    def records(self, first: int, last: int) -> Iterator[Record]:
        with self._path.open("rb") as file:
            file.seek(self._ends[first])
            yield from (pickle.load(file) for _ in range(first, last + 1))

    def key_before(self, position: int) -> int:
        return self._keys[position]


class _Reader:
    """Goes on from its last frame where it can, and else from a key frame."""

    def __init__(self, review: Review) -> None:
        self._review = review
        self._position = -1
        self._decoder: Any = av.CodecContext.create("h264", "r")
        self._decoder.thread_count = 1

    def result(self, position: int) -> Result:
        key = self._review.key_before(position)
        first = self._position + 1 if key <= self._position <= position else key
        for record in self._review.records(first, position):
            (picture,) = self._decoder.decode(av.Packet(record.packet))
            self._last = record, picture
        self._position = position
        record, picture = self._last
        converted, _ = PictureConverter(self._decoder, "review")(picture)
        return record.result(converted, self._review.description)
