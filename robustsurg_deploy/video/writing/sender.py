"""Send H.264 on to a display or a recorder as it is made."""

import contextlib
import logging
import re
import time
from dataclasses import replace
from fractions import Fraction
from typing import Any

import av

from robustsurg_deploy.support.errors import InputError, RobustSurgError
from robustsurg_deploy.video.addresses import cause_of, without_secrets
from robustsurg_deploy.video.frame import Frame
from robustsurg_deploy.video.writing.encoding import CodecChoice, Encoder

FORMATS = {
    "rtsp": "rtsp",
    "rtsps": "rtsp",
    "rtmp": "flv",
    "rtmps": "flv",
    "udp": "mpegts",
    "tcp": "mpegts",
}
TIMEOUT_US = "5000000"
OPTIONS = {
    "rtsp": {"rtsp_transport": "tcp", "timeout": TIMEOUT_US},
    "flv": {"rw_timeout": TIMEOUT_US},
    "mpegts": {"rw_timeout": TIMEOUT_US, "pkt_size": "1316", "flush_packets": "1"},
}
LOW_DELAY = {
    "libx264": {"tune": "zerolatency", "g": "25"},
    "h264_nvenc": {"tune": "ll", "delay": "0", "g": "25"},
}
RETRY_PAUSE_S = 1
RETRY_FOR_S = 60

log = logging.getLogger(__name__)


def is_url(text: str) -> bool:
    return bool(re.match(r"[a-zA-Z][\w+.-]+://", text))


class VideoSender:
    """A receiver that goes away is tried again for a minute. Frames until then are not sent."""

    def __init__(self, url: str, rate: Fraction, codec: CodecChoice) -> None:
        scheme, _, rest = url.partition("://")
        if scheme.lower() not in FORMATS:
            raise InputError(f"cannot send to {scheme}://; use a file, or {', '.join(FORMATS)}")
        self.name = without_secrets(url)
        self._url = f"{scheme.lower()}://{rest}"
        self._format = FORMATS[scheme.lower()]
        self._rate = rate
        self._codec = codec
        self._container: Any = None
        self._has_sent = False
        self._lost_at = 0.0
        self._tried_at = 0.0

    def write(self, frame: Frame) -> None:
        if self._container is None and time.monotonic() - self._tried_at < RETRY_PAUSE_S:
            return
        try:
            if self._container is None:
                options = dict(OPTIONS[self._format])
                self._container = av.open(self._url, "w", self._format, container_options=options)
                codec = self._codec(frame.size)
                codec = replace(codec, options={**codec.options, **LOW_DELAY[codec.name]})
                self._encoder = Encoder(self._container, frame, self._rate, codec)
            self._container.mux(self._encoder.encode(frame))
        except (av.FFmpegError, OSError) as error:
            self._lose(cause_of(error))
            return
        if self._lost_at:
            log.warning("%s: sending again", self.name)
        self._has_sent = True
        self._lost_at = 0.0

    def _lose(self, cause: str) -> None:
        self.close()
        self._tried_at = time.monotonic()
        lost_for = self._tried_at - self._lost_at if self._lost_at else 0
        if not self._has_sent or lost_for > RETRY_FOR_S:
            raise RobustSurgError(f"{self.name}: cannot send to it ({cause})") from None
        if not self._lost_at:
            log.warning("%s: lost (%s); trying again", self.name, cause)
            self._lost_at = self._tried_at

    def close(self) -> None:
        container = self._container
        self._container = None
        if container is not None:
            with contextlib.suppress(av.FFmpegError, OSError):
                container.close()
