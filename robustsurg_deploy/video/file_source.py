"""Frames from a video file."""

import logging
from collections.abc import Callable, Generator, Iterator
from pathlib import Path
from typing import Any

import av

from robustsurg_deploy.errors import InputError
from robustsurg_deploy.video import decoding
from robustsurg_deploy.video.frame import (
    DEFAULT_RATE,
    CutOffError,
    Frame,
    Span,
    SpanFilter,
    count_in_span,
)
from robustsurg_deploy.video.pyav import Packet, open_input

# Self-contained formats only: a playlist could make FFmpeg open other files or hosts.
FORMATS = (
    "mov,matroska,avi,mpegts,mpeg,asf,flv,ogg,mxf,dv,nut,ivf,gif,yuv4mpegpipe,"
    "h264,hevc,m4v,mpegvideo,mjpeg,wav,mp3,aac,flac"
)
VIDEO_SUFFIXES = frozenset(
    f".{suffix}"
    for suffix in (
        *("mp4", "m4v", "mov", "mkv", "webm", "avi", "wmv", "asf", "flv", "ogv", "mxf", "dv"),
        *("ts", "mts", "m2ts", "mpg", "mpeg", "vob", "3gp", "y4m"),
    )
)
MAX_CLOCK_JUMP_S = 3600

log = logging.getLogger(__name__)


def open_container(path: Path, name: str | None = None) -> Any:
    """`name` is what errors call the file."""
    if path.stat().st_size == 0:
        raise InputError(f"{name or path}: the file is empty")
    try:
        options = {"format_whitelist": FORMATS, "protocol_whitelist": "file"}
        return open_input(f"file:{path}", container_options=options)
    except av.FFmpegError:
        with path.open("rb") as file:
            is_mp4 = file.read(8)[4:] == b"ftyp"
        cause = "has no index; its recording was not finished" if is_mp4 else "not a video file"
        raise InputError(f"{name or path}: {cause}") from None


class FileSource:
    is_live = False

    def __init__(
        self, name: str, opener: Callable[[], Any], span: Span, path: Path | None = None
    ) -> None:
        self.path = path
        self.name, self.open, self.span, self.dropped = name, opener, span, 0
        with self.open() as container:
            stream = decoding.video_stream(container, self.name)
            self.rate = decoding.frame_rate(stream) or DEFAULT_RATE
            self.has_audio = bool(container.streams.audio)
            self.origin = float((stream.start_time or 0) * (stream.time_base or 0))
            self._stated_end = _stated_end(container, stream)
        duration = self._stated_end and self._stated_end - self.origin
        self.frame_count = count_in_span(span, self.rate, duration)

    def frames(self) -> Generator[Frame, None, None]:
        wanted, taken = SpanFilter(self.span), 0
        with self.open() as container:
            stream = decoding.video_stream(container, self.name)
            convert = decoding.PictureConverter(stream, self.name)
            reader = _Reader(container, stream)
            seek_to = self.origin + self.span.start if self.span.start else None
            index, time, shift = -1, -1.0, 0.0
            duration = period = float(1 / self.rate)
            for picture in decoding.deinterlaced(reader.pictures(seek_to)):
                stamp = picture.time
                if index < 0:
                    index = reader.skipped_before(stamp)
                    shift = self.origin if index else stamp or 0
                    time = index * period if stamp is None else stamp - shift
                else:
                    index, expected = index + 1, time + duration
                    # Joined recordings restart their clock, and raw streams have none.
                    if stamp is not None and 0 < stamp - shift - time < MAX_CLOCK_JUMP_S:
                        time = stamp - shift
                    else:
                        time, shift = expected, (stamp or 0) - expected
                duration = float(picture.duration * (picture.time_base or 0)) or period
                if wanted.is_past(time):
                    break
                if wanted.takes(time):
                    taken += 1
                    yield Frame(index, time, wanted.shown_for(duration), *convert(picture))
            else:
                self._check_ending(reader, index + 1, time + duration)
        if not taken:
            raise InputError(f"{self.name}: no frames from {self.span.start:g} s to the end asked")

    def _check_ending(self, reader: "_Reader", decoded: int, end: float) -> None:
        if not decoded:
            raise InputError(f"{self.name}: no frame of its video can be decoded")
        missing = (self._stated_end or 0) - reader.last_end
        if reader.ends_damaged or missing > max(0.15, 2.5 / self.rate):
            stated = f" of {self._stated_end - self.origin:.1f}" if self._stated_end else ""
            raise CutOffError(f"{self.name}: cut off after {end:.1f}{stated} s")
        if reader.damaged:
            log.warning("%s: %d damaged packets; frames may be missing", self.name, reader.damaged)


def _stated_end(container: Any, stream: av.VideoStream) -> float | None:
    """When the header says that the last stream ends, on the file's own clock."""
    name = container.format.name
    if name == "avi" and stream.frames:  # its duration is re-estimated from the file's size
        return float(stream.frames * (stream.time_base or 0))
    if container.duration is None:
        return None
    counts_from_zero = name.startswith(("matroska", "asf", "nut", "flv"))
    start = 0 if counts_from_zero else container.start_time or 0
    return (start + container.duration) / av.time_base


class _Reader:
    """Decodes a stream, and notes how far its container really reaches."""

    def __init__(self, container: Any, stream: av.VideoStream) -> None:
        self._container, self._stream = container, stream
        self._skipped: list[float] = []
        self.last_end, self.damaged, self.ends_damaged = 0.0, 0, False

    def skipped_before(self, stamp: float | None) -> int:
        return sum(stamp is None or time < stamp - 1e-6 for time in self._skipped)

    def pictures(self, seek_to: float | None) -> Iterator[av.VideoFrame]:
        packets = self._packets() if seek_to is None else self._packets_from_keyframe(seek_to)
        for packet in packets:
            self.ends_damaged = packet.is_corrupt
            try:
                pictures = self._stream.decode(packet)
            except av.FFmpegError:
                pictures, self.ends_damaged = [], True
            self.damaged += self.ends_damaged
            yield from pictures
        for picture in self._stream.decode(None):
            picture.time_base = self._stream.time_base
            self.ends_damaged |= picture.is_corrupt
            yield picture

    def _packets(self) -> Iterator[Packet]:
        try:
            for packet in self._container.demux():
                if packet.size:
                    end = _time_of(packet) + float((packet.duration or 0) * packet.time_base)
                    self.last_end = max(self.last_end, end)
                    if packet.stream_index == self._stream.index:
                        yield packet
        except av.FFmpegError:
            self.ends_damaged = True

    def _packets_from_keyframe(self, seek_to: float) -> Iterator[Packet]:
        """Skip without decoding. Unlike a seek, this counts the frames, so indices stay true."""
        packets, held = self._packets(), list[Packet]()
        for packet in packets:
            time = _time_of(packet)
            if packet.is_keyframe and time <= seek_to:
                held.clear()
            held.append(packet)
            if not packet.is_discard:
                self._skipped.append(time)
            if time >= seek_to or (packet.pts is None and packet.dts is None):
                break
        if len(held) >= len(self._skipped):
            self._skipped.clear()
        yield from held
        yield from packets


def _time_of(packet: Packet) -> float:
    stamp = packet.pts if packet.pts is not None else packet.dts
    return float((stamp or 0) * packet.time_base)
