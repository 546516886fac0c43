"""Names of cameras and network streams, and how FFmpeg opens each."""

import errno
import re
import ssl
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import av

from robustsurg_deploy.support.errors import InputError
from robustsurg_deploy.video.pyav import open_input

SCHEMES = ("rtsp", "rtsps", "rtmp", "rtmps", "udp", "rtp", "tcp", "http", "https")
TLS_SCHEMES = ("rtsps:", "rtmps:", "https:")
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


def tls_options(ca_file: Path | None) -> dict[str, str]:
    """FFmpeg accepts any certificate unless it is told otherwise.

    It would look for the system's authorities where the machine that built it kept them.
    """
    if ca_file:
        try:
            ssl.create_default_context(cafile=ca_file)
        except OSError:
            raise InputError(f"{ca_file}: not a readable file of PEM certificates") from None
    authorities = ca_file or ssl.get_default_verify_paths().cafile
    return {"tls_verify": "1"} | ({"ca_file": str(authorities)} if authorities else {})


@dataclass(frozen=True)
class Address:
    name: str  # safe to print
    target: str = field(repr=False)
    driver: str | None = None  # FFmpeg's capture format, for a camera
    ca_file: Path | None = None

    def open(self, timeout: float) -> Any:
        if self.driver:
            options = dict(CAMERA_OPTIONS.get(self.driver, {}))
        else:
            options = NETWORK_OPTIONS | tls_options(self.ca_file)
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


def cause_of(error: Exception, url: str) -> str:
    """FFmpeg's own messages quote the URL, credentials and all."""
    if isinstance(error, av.ExitError | TimeoutError):
        return "timed out"
    if url.startswith(TLS_SCHEMES) and getattr(error, "errno", None) == errno.EIO:
        return "TLS failed; its certificate must name this host and be trusted, as by --ca-file"
    return str(getattr(error, "strerror", None) or error)
