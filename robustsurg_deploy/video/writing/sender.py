"""Send H.264 on to a display or a recorder as it is made, without ever waiting for it."""

import collections
import logging
import re
import threading
import time
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

from robustsurg_deploy.support.errors import InputError, RobustSurgError
from robustsurg_deploy.video.addresses import tls_options, without_secrets
from robustsurg_deploy.video.frame import Frame
from robustsurg_deploy.video.writing.encoding import CodecChoice
from robustsurg_deploy.video.writing.relay import NO_ANSWER, Relay, Route

FORMATS = {
    "rtsp": "rtsp",
    "rtsps": "rtsp",
    "rtmp": "flv",
    "rtmps": "flv",
    "udp": "mpegts",
    "tcp": "mpegts",
}
OPTIONS = {
    "rtsp": {"rtsp_transport": "tcp"},
    "flv": {},
    "mpegts": {"pkt_size": "1316", "flush_packets": "1"},
}
LOW_DELAY = {
    "libx264": {"tune": "zerolatency", "g": "25"},
    "h264_nvenc": {"tune": "ll", "delay": "0", "g": "25"},
}
MAX_WAITING = 25  # frames; past that the oldest is dropped
TIMEOUT_S = 5  # to connect, to send one frame, or to send those that wait at the end
RETRY_PAUSE_S = 1
RETRY_FOR_S = 60

log = logging.getLogger(__name__)


def is_url(text: str) -> bool:
    return bool(re.match(r"[a-zA-Z][\w+.-]+://", text))


class VideoSender:
    """Frames that the receiver does not take in time are dropped, and it is tried again.

    Only the run's sole output gives up: if it is not there at first, or is away for a minute.
    """

    def __init__(
        self,
        url: str,
        rate: Fraction,
        codec: CodecChoice,
        ca_file: Path | None = None,
        is_sole_output: bool = True,
    ) -> None:
        scheme, _, rest = url.partition("://")
        if scheme.lower() not in FORMATS:
            raise InputError(f"cannot send to {scheme}://; use a file, or {', '.join(FORMATS)}")
        self.name = without_secrets(url)
        self.offered = 0
        self.sent = 0
        self._url = f"{scheme.lower()}://{rest}"
        self._format = FORMATS[scheme.lower()]
        self._options = OPTIONS[self._format] | tls_options(ca_file)
        self._rate = rate
        self._codec = codec
        self._is_sole_output = is_sole_output
        self._waiting = collections.deque[Frame](maxlen=MAX_WAITING)
        self._changed = threading.Condition()
        self._is_closed = False
        self._relay: Relay | None = None
        self._cause = NO_ANSWER
        self._lost_at: float | None = None
        self._has_given_up = False
        self._has_warned_of_drops = False
        self._thread = threading.Thread(target=self._send_all, name="send", daemon=True)

    def write(self, frame: Frame) -> None:
        if self._has_given_up:
            raise self._failure()
        if not self.offered:
            self._thread.start()
        self.offered += 1
        if len(self._waiting) == MAX_WAITING:
            self._warn_of_drops()
        with self._changed:
            self._waiting.append(frame)
            self._changed.notify()

    def close(self) -> None:
        """Raises if the receiver got nothing at all."""
        if not self.offered:
            return
        with self._changed:
            self._is_closed = True
            self._changed.notify()
        if self._lost_at is None:
            self._thread.join(TIMEOUT_S)
        with self._changed:
            self._waiting.clear()
            if self._relay:
                self._relay.kill()
        self._thread.join()
        if self._has_given_up or not self.sent:
            raise self._failure()
        if dropped := self.offered - self.sent:
            log.warning("%s: %d of %d frames were dropped", self.name, dropped, self.offered)

    def _failure(self) -> RobustSurgError:
        return RobustSurgError(f"{self.name}: cannot send to it ({self._cause})")

    def _warn_of_drops(self) -> None:
        if self.sent and self._lost_at is None and not self._has_warned_of_drops:
            log.warning("%s: is not keeping up; dropping frames", self.name)
            self._has_warned_of_drops = True

    def _send_all(self) -> None:
        while not self._has_given_up and (frame := self._next_frame()):
            assert self._relay
            if cause := self._relay.send(frame):
                self._lose(cause)
                continue
            if self._lost_at is not None:
                log.warning("%s: sending again", self.name)
            self.sent += 1
            self._lost_at = None
        if self._relay:
            self._relay.finish()

    def _next_frame(self) -> Frame | None:
        """With a relay ready for it. None at the end."""
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self._is_closed)
            if not self._waiting:
                return None
            frame = self._waiting.popleft()
            if self._relay is None or self._relay.has_ended:
                self._relay = Relay(self._route_for(frame))
            return frame

    def _route_for(self, frame: Frame) -> Route:
        codec = self._codec(frame.size)
        codec = replace(codec, options={**codec.options, **LOW_DELAY[codec.name]})
        return Route(self._url, self._format, self._options, self._rate, codec, TIMEOUT_S)

    def _lose(self, cause: str) -> None:
        self._cause = cause
        now = time.monotonic()
        is_news = self._lost_at is None
        self._lost_at = self._lost_at or now
        is_hopeless = not self.sent or now - self._lost_at > RETRY_FOR_S
        if self._is_sole_output and is_hopeless:
            self._has_given_up = True
            return
        if is_news and not self._is_closed:
            log.warning("%s: lost (%s); dropping frames, and trying again", self.name, cause)
        with self._changed:
            self._changed.wait_for(lambda: self._is_closed, RETRY_PAUSE_S)
            self._waiting.clear()  # they are stale by now
