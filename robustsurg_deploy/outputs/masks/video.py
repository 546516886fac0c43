"""Masks as one Matroska file of grey FFV1, whose values are class ids.

Each frame carries its index and exact time as a block addition, which players ignore. A video has
one size, so a mask of another size is shown resized, and its addition also holds it as a PNG.
"""

import json
import struct
from collections.abc import Iterator, Sequence
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import cv2
from av.packet import PacketSideData, packet_sidedata_type_from_literal

from robustsurg_deploy.description.classes import ClassInfo
from robustsurg_deploy.outputs.masks.stored import (
    StoredMask,
    class_names,
    class_table,
    decode_mask,
    encode_mask,
)
from robustsurg_deploy.support.errors import InputError
from robustsurg_deploy.video.reading.file_source import open_container

SUFFIX = ".mkv"
CLASSES_TAG = "MASK_CLASSES"
ADDITION: Any = "matroska_block_additional"
HEADER = struct.Struct(">QQd")  # the addition's id, which is 1; the index; the time
MILLISECOND = Fraction(1, 1000)
# Half-second clusters, each flushed as it ends, so that a kill loses little.
CLUSTERED = {"cluster_time_limit": "500", "flush_packets": "1"}


class MaskVideoWriter:
    def __init__(self, path: Path, rate: Fraction, classes: Sequence[ClassInfo]) -> None:
        self._path = path
        self._rate = rate
        self._classes = classes
        self._container: Any = None
        self._last_stamp = -1

    def _open(self, first: StoredMask) -> None:
        target = f"file:{self._path}"
        self._container = av.open(target, "w", "matroska", container_options=dict(CLUSTERED))
        self._container.metadata[CLASSES_TAG] = json.dumps(class_table(self._classes))
        codec = self._container.add_stream("ffv1", self._rate).codec_context
        codec.height, codec.width = first.mask.shape
        codec.pix_fmt = "gray"
        codec.time_base = MILLISECOND
        codec.thread_count = 1
        codec.gop_size = 1

    def write(self, stored: StoredMask, duration: float) -> None:
        if self._container is None:
            self._open(stored)
        stream = self._container.streams[0]
        addition = HEADER.pack(1, stored.index, stored.time)
        size = (stream.codec_context.width, stream.codec_context.height)
        shown = stored.mask
        if shown.shape[::-1] != size:
            shown = cv2.resize(shown, size, interpolation=cv2.INTER_NEAREST)
            addition += encode_mask(stored)
        picture = av.VideoFrame.from_ndarray(shown, "gray")
        self._last_stamp = max(self._last_stamp + 1, round(stored.time / MILLISECOND))
        picture.pts = self._last_stamp
        picture.time_base = MILLISECOND
        (packet,) = stream.encode(picture)
        packet.duration = round(duration / MILLISECOND)
        side_data = PacketSideData(packet_sidedata_type_from_literal(ADDITION), len(addition))  # type: ignore[call-arg]
        side_data.update(addition)
        packet.set_sidedata(side_data)
        self._container.mux(packet)

    def close(self) -> None:
        container = self._container
        self._container = None
        if container is not None:
            container.close()


def read_mask_video(path: Path) -> Iterator[StoredMask]:
    with open_container(path) as container:
        if CLASSES_TAG not in container.metadata:
            raise InputError(f"{path}: not a video of masks that --masks wrote")
        names = class_names(container.metadata[CLASSES_TAG], path)
        for packet in (each for each in container.demux(video=0) if each.size):
            addition = bytes(packet.get_sidedata(ADDITION))
            try:
                _, index, time = HEADER.unpack_from(addition)
                (picture,) = packet.decode()
            except (struct.error, ValueError):
                raise InputError(f"{path}: is damaged, or was encoded again") from None
            if exact := addition[HEADER.size :]:
                yield decode_mask(exact, str(path), names)
            else:
                yield StoredMask(index, time, picture.to_ndarray().copy(), names)
