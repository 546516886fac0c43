"""Write H.264 that browsers play, and that still plays if writing stops part-way."""

import contextlib
import heapq
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import cv2

from robustsurg_deploy.arrays import Image, Size
from robustsurg_deploy.files import replacing
from robustsurg_deploy.video.audio import AudioExcerpt, encode_audio
from robustsurg_deploy.video.frame import Frame
from robustsurg_deploy.video.pyav import Packet

CONTAINERS = {".mp4": "mp4", ".m4v": "mp4", ".mov": "mov", ".mkv": "matroska"}
TIME_BASE = Fraction(1, 120000)  # exact for milliseconds and for all the broadcast rates
# Self-contained half-second fragments, each flushed as it ends.
FRAGMENTED = {
    "movflags": "empty_moov+default_base_moof",
    "frag_duration": "500000",
    "flush_packets": "1",
}
X264 = {"preset": "superfast", "crf": "21", "bf": "0", "g": "50"}
BT601, BT709, LIMITED_RANGE = 6, 1, 1


class VideoWriter:
    """The first frame sets the size; later frames of another size are fitted inside it."""

    def __init__(self, path: Path, rate: Fraction, threads: int = 0) -> None:
        """`threads` are the encoder's; 0 leaves it to choose."""
        self._path, self._rate, self._threads = path, rate, threads
        self._container: Any = None
        self._stream: Any = None
        self._size: Size = (0, 0)
        self._origin, self._end, self._last_stamp = 0.0, 0, -1
        self._held: Packet | None = None

    def write(self, frame: Frame) -> None:
        if self._container is None:
            self._open(frame)
        pixels = _fitted(frame.pixels, self._size)
        if any(side % 2 for side in self._size):  # 4:2:0 needs even sides
            odd_height, odd_width = (side % 2 for side in self._size)
            pixels = cv2.copyMakeBorder(pixels, 0, odd_height, 0, odd_width, cv2.BORDER_REPLICATE)
        planes: Image = cv2.cvtColor(pixels, cv2.COLOR_RGB2YUV_I420)
        picture = av.VideoFrame.from_numpy_buffer(planes, format="yuv420p")
        self._last_stamp = max(self._last_stamp + 1, round((frame.time - self._origin) / TIME_BASE))
        picture.pts, picture.time_base = self._last_stamp, TIME_BASE
        self._end = self._last_stamp + max(1, round(frame.duration / TIME_BASE))
        self._mux(self._stream.encode(picture))

    def _open(self, first: Frame) -> None:
        self._size, self._origin = first.pixels.shape[:2], first.time
        self._container = av.open(f"file:{self._path}", "w", "mp4", container_options=FRAGMENTED)
        self._stream = self._container.add_stream("libx264", self._rate, dict(X264))
        codec = self._stream.codec_context
        codec.height, codec.width = (side + side % 2 for side in self._size)
        codec.pix_fmt, codec.thread_type = "yuv420p", "FRAME"
        codec.thread_count = self._threads
        codec.time_base = self._stream.time_base = TIME_BASE
        codec.sample_aspect_ratio = first.pixel_aspect
        # OpenCV converts with the BT.601 matrix at every size, and the stream says so.
        codec.colorspace, codec.color_range = BT601, LIMITED_RANGE
        codec.color_primaries = codec.color_trc = BT709

    def _mux(self, packets: list[Packet]) -> None:
        """Runs one packet behind, since a frame lasts until the next one begins."""
        for packet in packets:
            self._release(packet.pts or 0)
            self._held = packet

    def _release(self, end: int) -> None:
        held, self._held = self._held, None
        if held is not None:
            held.duration = end - (held.pts or 0)
            self._container.mux(held)

    def close(self, audio: AudioExcerpt | None = None, comment: str | None = None) -> None:
        """Finish as an ordinary file, index first. If that fails, the fragments remain."""
        if self._container is None:
            return
        container = self._container
        try:
            self._mux(self._stream.encode(None))
            self._release(self._end)
        except OSError:
            with contextlib.suppress(OSError):
                container.close()
            raise
        finally:
            self._container = None
        container.close()
        end = self._origin + float(self._end * TIME_BASE)
        with replacing(self._path) as scratch:
            _remux(self._path, scratch, audio and audio.between(self._origin, end), comment)


def _fitted(pixels: Image, size: Size) -> Image:
    if pixels.shape[:2] == size:
        return pixels
    scale = min(size[0] / pixels.shape[0], size[1] / pixels.shape[1])
    height, width = (max(1, round(side * scale)) for side in pixels.shape[:2])
    top, left = (size[0] - height) // 2, (size[1] - width) // 2
    resized = cv2.resize(pixels, (width, height), interpolation=cv2.INTER_AREA)
    margins = top, size[0] - height - top, left, size[1] - width - left
    return cv2.copyMakeBorder(resized, *margins, cv2.BORDER_CONSTANT)


def _remux(fragments: Path, target: Path, audio: AudioExcerpt | None, comment: str | None) -> None:
    kind = CONTAINERS[target.suffix.lower()]
    options = {} if kind == "matroska" else {"movflags": "faststart"}
    with (
        av.open(f"file:{fragments}") as source,
        av.open(f"file:{target}", "w", kind, container_options=options) as output,
    ):
        if comment:
            output.metadata["comment"] = comment
        video = output.add_stream_from_template(source.streams.video[0])

        def video_packets() -> Iterator[Packet]:
            for packet in source.demux():
                if packet.size:
                    packet.stream = video
                    yield packet

        tracks = [video_packets(), *([encode_audio(audio, output)] if audio else [])]
        for packet in heapq.merge(*tracks, key=lambda p: (p.dts or 0) * p.time_base):
            output.mux(packet)
