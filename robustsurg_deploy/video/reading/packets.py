"""A file's video packets in decoding order, with the signs of damage that show between them."""

import bisect
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import av

from robustsurg_deploy.video.pyav import Packet, as_fraction

# These store when a picture is decoded, or no time at all, and not when it is shown.
DECODE_TIMED = ("avi", "asf", "mpeg")
RAW = ("h264", "hevc", "m4v", "mpegvideo", "mjpeg")
# A reader of these steps over unreadable bytes without a word.
RESYNCING = ("matroska", "mpegts", "mpeg", "avi", "asf", "flv", "nut")
OVERHEAD_BYTES, OVERHEAD_SHARE = 1024, 0.15  # the most that a container adds between two packets


@dataclass
class Unit:
    """One frame's packets: two if its fields are stored apart, else one."""

    packets: list[Packet]
    stamp: float | None  # seconds on the file's own clock
    is_key: bool
    is_shown: bool  # False if an edit list hides it
    is_by_hole: bool  # bytes are missing from it, or just before it


class PacketReader:
    """Also notes how far the container really reaches."""

    def __init__(self, container: Any, stream: av.VideoStream) -> None:
        self._container = container
        self._stream = stream
        self.format = container.format.name.split(",")[0]
        self.has_display_times = self.format not in DECODE_TIMED + RAW
        self.last_end = 0.0
        self.ends_damaged = False
        self._last_position = -1
        self._bytes_since = 0
        self._shift = 0

    def units(self) -> Iterator[Unit]:
        first_field = None
        for packet, is_by_hole in self._video_packets():
            if first_field:
                first_field.packets.append(packet)
                yield first_field
                first_field = None
                continue
            stamp = self._stamp(packet, is_by_hole)
            unit = Unit([packet], stamp, packet.is_keyframe, not packet.is_discard, is_by_hole)
            if self._is_field(packet):
                first_field = unit
            else:
                yield unit

    def _video_packets(self) -> Iterator[tuple[Packet, bool]]:
        try:
            for packet in self._container.demux():
                if not packet.size:
                    continue
                start = packet.pts if packet.pts is not None else packet.dts
                end = ((start or 0) + self._shift + (packet.duration or 0)) * packet.time_base
                self.last_end = max(self.last_end, float(end))
                if packet.stream_index == self._stream.index:
                    self.ends_damaged = packet.is_corrupt
                    yield packet, self._follows_hole(packet) or packet.is_corrupt
                self._bytes_since += packet.size
        except av.FFmpegError:
            self.ends_damaged = True

    def _follows_hole(self, packet: Packet) -> bool:
        if self.format not in RESYNCING or packet.pos is None:
            return False
        previous = self._last_position
        expected = self._bytes_since * (1 + OVERHEAD_SHARE)
        self._last_position = packet.pos
        self._bytes_since = 0
        return previous >= 0 and packet.pos - previous > expected + OVERHEAD_BYTES

    def _stamp(self, packet: Packet, is_by_hole: bool) -> float | None:
        ticks = packet.pts if self.has_display_times else packet.dts
        if ticks is None or self.format in RAW:
            return None
        if is_by_hole and self.format == "avi":  # times count packets, but the index knows better
            entries = self._stream.index_entries
            at = bisect.bisect(entries, packet.pos, key=lambda entry: entry.pos) - 1
            self._shift = max(self._shift, entries[at].timestamp - ticks if at >= 0 else 0)
        return float((ticks + self._shift) * packet.time_base)

    def _is_field(self, packet: Packet) -> bool:
        codec = self._stream.codec_context
        is_interlaced = codec.name == "h264" and getattr(codec, "field_order", 0) > 1
        if not (is_interlaced and self.format == "mpegts" and packet.duration):
            return False
        return bool(
            0 < float(packet.duration * packet.time_base) * as_fraction(codec.framerate) < 0.75
        )
