"""Frames from a video file."""

import collections
import contextlib
import functools
from collections.abc import Callable, Generator, Iterable, Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any

import av

from robustsurg_deploy.support.cores import Cores
from robustsurg_deploy.support.errors import InputError
from robustsurg_deploy.video.frame import DEFAULT_RATE, Frame, Slot, Timed, frame_at
from robustsurg_deploy.video.pyav import open_input
from robustsurg_deploy.video.reading import decoding
from robustsurg_deploy.video.reading.clock import TICK, Clock, Group
from robustsurg_deploy.video.reading.options import Reading
from robustsurg_deploy.video.reading.packets import RAW, PacketReader
from robustsurg_deploy.video.reading.slotting import SlottedDecoder
from robustsurg_deploy.video.reading.stereo import LeftEye
from robustsurg_deploy.video.source import CutOffError, Omissions
from robustsurg_deploy.video.span import Span, count_in_span

# Self-contained formats only: a playlist could make FFmpeg open other files or hosts.
FORMATS = (
    "mov,matroska,avi,mpegts,mpeg,asf,flv,ogg,mxf,dv,nut,ivf,gif,yuv4mpegpipe,"
    "h264,hevc,m4v,mpegvideo,mjpeg,wav,mp3,aac,flac"
)
SELF_CONTAINED = {
    "format_whitelist": FORMATS,
    "protocol_whitelist": "file",
    "resync_size": str(2**31 - 1),  # or a transport stream ends at 64 kB of damage
}
VIDEO_SUFFIXES = frozenset(
    f".{suffix}"
    for suffix in (
        *("mp4", "m4v", "mov", "mkv", "webm", "avi", "wmv", "asf", "flv", "ogv", "mxf", "dv"),
        *("ts", "mts", "m2ts", "m2t", "mpg", "mpeg", "vob", "3gp", "y4m", "nut", "ivf"),
        *("h264", "264", "h265", "265", "hevc", "m2v", "m1v", "mpv", "mjpeg", "mjpg", "dcm"),
    )
)
BROADCAST = ("mpegts", "mpeg")  # they can be joined byte by byte, and state no length
MAX_PAUSE_S = 3600
MAX_BROADCAST_PAUSE_S = 10
UNKNOWN_AVI_LENGTH = 1 << 30  # frames; what a writer that cannot seek leaves in the header
Choice = Callable[[Iterable[Group]], Iterator[Group]]


def open_container(path: Path, name: str | None = None, **options: Any) -> Any:
    """`name` is what errors call the file."""
    name = name or path.name
    if path.stat().st_size == 0:
        raise InputError(f"{name}: the file is empty")
    try:
        return open_input(f"file:{path}", container_options=dict(SELF_CONTAINED), **options)
    except av.FFmpegError:
        with path.open("rb") as file:
            is_mp4 = file.read(8)[4:] == b"ftyp"
        cause = "has no index; its recording was not finished" if is_mp4 else "not a video file"
        raise InputError(f"{name}: {cause}") from None


class FileSource:
    is_live = False
    cores = Cores(1)
    is_cut_off = False  # set by a reader that knows better than the video's own container

    def __init__(
        self,
        name: str,
        opener: Callable[..., Any],
        span: Span,
        reading: Reading,
        path: Path | None = None,
        rate: Fraction | None = None,
    ) -> None:
        """`opener` takes PyAV's options. `rate` is for a bare stream that is known to have it."""
        self.path = path
        self.paths = [path] if path else []
        self.omissions = Omissions(name)
        self.name = name
        self.open = opener
        self.span = span
        self.dropped = 0
        self.skipped = 0  # frames before frame 0 that cannot be decoded; known once one is read
        self.ending = Slot(0, 0, 0)  # where a further frame would be; known once all are read
        self._stereo = reading.stereo
        with self.open() as container:
            stream = decoding.video_stream(container, self.name)
            is_bare = container.format.name in RAW  # its frames carry no times
            known = (reading.rate or rate) if is_bare else None
            self.rate = known or decoding.frame_rate(stream) or DEFAULT_RATE
            self.is_rate_assumed = is_bare and not (known or stream.codec_context.framerate)
            if not is_bare:
                reading.note_unused_rate(self.omissions)
            self.has_audio = bool(container.streams.audio)
            self._stated_end = _stated_end(container, stream)
            start = float((stream.start_time or 0) * (stream.time_base or 0))
            tracks = len(decoding.video_tracks(container))
            if tracks > 1:
                self.omissions.note(f"has {tracks} video tracks, and only the main one is read")
        self.origin = start  # the file's own time at frame 0; exact once a frame is read
        self.duration = self._stated_end - start if self._stated_end else self._stated_end
        self.frame_count = count_in_span(span, self.rate, self.duration)

    def frames(self) -> Generator[Frame, None, None]:
        start = self.span.start
        taken = 0
        with contextlib.closing(self.pictures_from(start)) as pictures:
            for slot, read in self.span.of(pictures):
                taken += 1
                yield frame_at(slot, *read())
        if not taken:
            raise InputError(f"{self.name}: no frames from {start:g} s to the end asked")

    def pictures_from(self, start: float) -> Generator[Timed, None, None]:
        """All from that time on, after the few earlier ones that had to be decoded too."""
        return self._decoded(lambda groups: _needed(groups, start - 1 / self.rate))

    def key_frames(self, spacing: float) -> Generator[Frame, None, None]:
        """Key frames at least `spacing` seconds apart. Nothing else is decoded."""
        with contextlib.closing(self._decoded(lambda groups: _keys_alone(groups, spacing))) as keys:
            for slot, read in keys:
                yield frame_at(slot, *read())

    def count_key_frames(self) -> tuple[int, int]:
        """Key frames, and all frames."""
        with self.open() as container:
            units = PacketReader(container, decoding.video_stream(container, self.name)).units()
            are_keys = [unit.is_key for unit in units]
        return sum(are_keys), len(are_keys)

    def _decoded(self, choose: Choice) -> Generator[Timed, None, None]:
        """The pictures of the groups that are chosen."""
        with self.open() as container:
            stream = decoding.video_stream(container, self.name)
            stream.codec_context.thread_count = self.cores.decoder
            stream.codec_context.thread_type = "AUTO"
            eye = LeftEye(self._stereo, self.omissions)
            convert = decoding.PictureConverter(stream, self.name, eye, self.cores)
            for slot, picture in self._pictures(PacketReader(container, stream), stream, choose):
                eye.read_tag(picture)
                yield slot, functools.partial(convert, picture)

    def _pictures(
        self, reader: PacketReader, stream: av.VideoStream, choose: Choice
    ) -> Iterator[tuple[Slot, av.VideoFrame]]:
        max_pause = MAX_BROADCAST_PAUSE_S if reader.format in BROADCAST else MAX_PAUSE_S
        clock = Clock(float(1 / self.rate), reader.has_display_times, max_pause)
        decoder = SlottedDecoder(stream, self.omissions)
        slots = collections.deque[Slot]()

        def pictures() -> Iterator[av.VideoFrame]:
            for slot, picture in decoder.decode(choose(clock.groups(reader.units()))):
                slots.append(slot)
                yield picture

        for picture in decoding.deinterlaced(pictures()):
            self.skipped = clock.skipped + decoder.first.index
            if self.skipped:
                self.omissions.note(
                    f"{self.skipped} frames before its first key frame are left out"
                )
            self.origin = (clock.origin or 0) + decoder.first.time
            yield slots.popleft(), picture
        if not decoder.has_given:
            raise InputError(f"{self.name}: {self._why_undecodable(reader)}")
        ending = clock.ending
        self.ending = Slot(ending.index - decoder.first.index, ending.time - decoder.first.time, 0)
        is_short = reader.format not in BROADCAST and (
            (self._stated_end or 0) - reader.last_end > max(0.15, 2.5 / self.rate)
        )
        if is_short or self.is_cut_off or reader.ends_damaged or decoder.ends_damaged:
            stated = f" of {self.duration:.1f}" if is_short else ""
            raise CutOffError(f"{self.name}: cut off after {ending.time:.1f}{stated} s")

    def _why_undecodable(self, reader: PacketReader) -> str:
        if self.name.startswith("http") and reader.format == "mov":
            return "its index comes last, and the server cannot seek to it; download it first"
        return "no frame of its video can be decoded"


def _needed(groups: Iterable[Group], start: float) -> Iterator[Group]:
    """The groups from a time on, each after what it takes to decode it.

    That reaches back two key frames, since a picture after one may refer to one before it.
    """
    older, newer = list[Group](), list[Group]()
    for group in groups:
        if group.units[0].is_key:
            older, newer = newer, []
        newer.append(group)
        group.is_wanted = bool(group.slots) and group.slots[-1].time >= start
        if group.is_wanted or not group.number:  # the first picture is always needed, as frame 0
            yield from older + newer
            older, newer = [], []


def _keys_alone(groups: Iterable[Group], spacing: float) -> Iterator[Group]:
    due = 0.0
    for group in groups:
        key = group.units[0]
        slots = [s for s in group.slots if s.index == group.indices[0]]
        if not (key.is_key and key.is_shown and slots):
            continue
        time = slots[0].time + TICK
        if time >= due:
            due += spacing * (1 + (time - due) // spacing)
            # The gaps in the numbers make the decoder start afresh at each.
            yield Group(2 * group.number, [key], slots=slots, indices=group.indices[:1])


def _stated_end(container: Any, stream: av.VideoStream) -> float | None:
    """When the header says that the last stream ends, on the file's own clock."""
    name = container.format.name
    if name == "avi" and stream.frames:  # its duration is re-estimated from the file's size
        is_known = stream.frames < UNKNOWN_AVI_LENGTH
        return float(stream.frames * (stream.time_base or 0)) if is_known else None
    if container.duration is None or name in RAW:
        return None
    counts_from_zero = name.startswith(("matroska", "asf", "nut", "flv"))
    start = 0 if counts_from_zero else container.start_time or 0
    return (start + container.duration) / av.time_base
