"""Names of cameras and network streams, and how FFmpeg opens each."""

import re
import sys
import time
from dataclasses import dataclass, field
from typing import Any

import av

from robustsurg_deploy.support.errors import InputError
from robustsurg_deploy.video.pyav import open_input

SCHEMES = ("rtsp", "rtsps", "rtmp", "rtmps", "udp", "rtp", "tcp", "http", "https")
HOST = re.compile(r"(\[[0-9a-fA-F:.]+\]|[\w.-]*)(:\d+)?")
NETWORK_OPTIONS = {
    "protocol_whitelist": ",".join([*SCHEMES, "tls", "crypto"]),
    "rtsp_transport": "tcp",
    "overrun_nonfatal": "1",
    "analyzeduration": "500000",  # microseconds spent probing, which is all lag
}
CAMERA_OPTIONS = {"avfoundation": {"framerate": "30"}}  # Macs refuse FFmpeg's default of 29.97


def without_secrets(url: str) -> str:
    """Scheme, host and port only: passwords and keys also hide in paths and queries."""
    scheme, _, rest = url.partition("://")
    before_query = re.split(r"[?#]", rest)[0]
    authority = before_query.partition("/")[0]
    # A password may hold a slash or an @, and then the host comes after the last @.
    has_password = "@" in authority or not HOST.fullmatch(authority)
    host = (before_query.rpartition("@")[2] if has_password else authority).partition("/")[0]
    return f"{scheme}://{host if HOST.fullmatch(host) else ''}"


@dataclass(frozen=True)
class Address:
    name: str  # safe to print
    target: str = field(repr=False)
    driver: str | None = None  # FFmpeg's capture format, for a camera

    def open(self, timeout: float) -> Any:
        options = dict(CAMERA_OPTIONS.get(self.driver, {}) if self.driver else NETWORK_OPTIONS)
        deadline = time.monotonic() + timeout
        try:
            return open_input(
                self.target, format=self.driver, container_options=options, timeout=timeout
            )
        except av.FFmpegError:
            if time.monotonic() >= deadline:  # RTSP reports a time-out as invalid data
                raise TimeoutError from None
            raise


def parse_address(text: str) -> Address | None:
    """None if the text names neither a URL nor a camera."""
    if match := re.match(r"([a-zA-Z][\w+.-]+)://", text):
        if match[1].lower() not in SCHEMES:
            raise InputError(f"{match[0]} is not supported; use a file, or {', '.join(SCHEMES)}")
        return Address(without_secrets(text), match[1].lower() + text[match.end(1) :])
    if not (match := re.fullmatch(r"camera:(.+)|(/dev/video\d+|/dev/v4l/.+)", text)):
        return None
    device = match[1] or match[2]
    if sys.platform == "darwin":
        return Address(text, f"{device}:none", "avfoundation")
    if sys.platform == "win32":
        return Address(text, f"video={device}", "dshow")
    return Address(text, f"/dev/video{device}" if device.isdecimal() else device, "v4l2")


def cause_of(error: Exception) -> str:
    """FFmpeg's own messages quote the URL, credentials and all."""
    if isinstance(error, av.ExitError | TimeoutError):
        return "timed out"
    return str(getattr(error, "strerror", None) or error)
