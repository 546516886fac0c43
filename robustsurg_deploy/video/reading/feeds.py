"""Frames from a camera or a network stream, reconnecting when it stalls or drops."""

import contextlib
import functools
import logging
import time
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from typing import Any

import av

from robustsurg_deploy.support.cores import Cores
from robustsurg_deploy.support.errors import InputError, SettingError
from robustsurg_deploy.support.stopping import Stop
from robustsurg_deploy.video.addresses import Address, cause_of
from robustsurg_deploy.video.frame import DEFAULT_RATE, Frame, Slot, frame_at
from robustsurg_deploy.video.pyav import Packet
from robustsurg_deploy.video.reading import decoding
from robustsurg_deploy.video.reading.live import PendingFrame
from robustsurg_deploy.video.reading.stereo import LeftEye
from robustsurg_deploy.video.reading.tone_mapping import needs_tone_mapping
from robustsurg_deploy.video.source import CutOffError

RETRY_PAUSE_S = 0.5
CAMERA_POLL_S = 0.002
MAX_CLOCK_SKEW_S = 5

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Patience:
    timeout: float = 10  # seconds without a frame before a connection counts as lost
    reconnect_for: float = 60  # seconds to keep trying after that

    def __post_init__(self) -> None:
        if not (0 < self.timeout < 1e9 and self.reconnect_for >= 0):
            raise SettingError("the time-out must be above 0, and the time to reconnect 0 or more")


def reconnecting_feed(
    address: Address, patience: Patience, eye: LeftEye, cores: Cores, opened: list[Any], stop: Stop
) -> Generator[Frame | PendingFrame, None, None]:
    """Times follow the sender's clock, and the wall clock across a gap.

    A connection in `opened` is taken from there and used first.
    """
    index = 0
    first_arrival = 0.0
    last_time = -1.0
    shift = 0.0
    lost_at: float | None = None
    while not stop.is_set():
        cause = "the stream ended"
        is_new = True
        try:
            with opened.pop() if opened else address.open(patience.timeout) as container:
                stream = decoding.video_stream(container, address.name)
                stream.codec_context.thread_count = 1  # more would hold frames back
                convert = decoding.PictureConverter(stream, address.name, eye, cores)
                period = float(1 / (decoding.frame_rate(stream) or DEFAULT_RATE))
                for picture in decoding.deinterlaced(_pictures(container, stream, patience)):
                    arrived = time.perf_counter()
                    if index == 0:
                        first_arrival = arrived
                    if lost_at is not None:
                        log.warning("%s: reconnected", address.name)
                    elapsed = arrived - first_arrival
                    stamp = picture.time or 0.0
                    if is_new or not 0 < stamp - shift - last_time < MAX_CLOCK_SKEW_S:
                        shift = stamp - max(elapsed, last_time + period)
                    last_time = stamp - shift
                    lost_at = None
                    is_new = False
                    eye.read_tag(picture)
                    slot = Slot(index, last_time, period)
                    make = functools.partial(_frame, slot, convert, picture, arrived)
                    yield PendingFrame(slot.time, make) if needs_tone_mapping(picture) else make()
                    index += 1
        except (av.FFmpegError, OSError) as error:
            cause = cause_of(error, address.target)
        if not index:
            raise InputError(f"{address.name}: no video received ({cause})")
        if lost_at is None:
            lost_at = time.monotonic()
            log.warning("%s: lost (%s); reconnecting", address.name, cause)
        if time.monotonic() - lost_at >= patience.reconnect_for:
            raise CutOffError(f"{address.name}: lost, and not back in {patience.reconnect_for:g} s")
        stop.wait(RETRY_PAUSE_S)


def _frame(
    slot: Slot, convert: decoding.PictureConverter, picture: av.VideoFrame, arrived: float
) -> Frame:
    return frame_at(slot, *convert(picture), arrived)


def _pictures(container: Any, stream: Any, patience: Patience) -> Iterator[av.VideoFrame]:
    """Skips what does not decode, as after joining between key frames, but not for ever."""
    deadline = time.monotonic() + patience.timeout
    for packet in _packets(container):
        if packet is not None and packet.stream.index == stream.index:
            with contextlib.suppress(av.InvalidDataError):
                for picture in packet.decode():
                    yield picture
                    deadline = time.monotonic() + patience.timeout
        if time.monotonic() > deadline:
            raise TimeoutError


def _packets(container: Any) -> Iterator[Packet | None]:
    """None whenever a camera has no frame yet, which a Mac's says by raising."""
    while True:
        try:
            yield from container.demux()
            return
        except BlockingIOError:
            time.sleep(CAMERA_POLL_S)
            yield None
