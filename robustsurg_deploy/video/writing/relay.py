"""The process that talks to a live output's receiver.

It is a process because no thread would do: PyAV holds Python's lock while it connects, and
FFmpeg's RTSP writer waits for ever on a receiver that has frozen. It reads a pickled `Route`, and
then answers each pickled frame with None or with the cause of a failure.
"""

import contextlib
import faulthandler
import pickle
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import IO, Any

import av

from robustsurg_deploy.video.addresses import cause_of
from robustsurg_deploy.video.frame import Frame, YuvFrame, frame_at
from robustsurg_deploy.video.writing.encoding import Codec, Encoder

NO_ANSWER = "it does not answer"
# -P keeps the current folder's files from being imported.
COMMAND = [sys.executable, "-P", "-c", f"from {__name__} import main; main()"]


@dataclass(frozen=True)
class Route:
    url: str = field(repr=False)
    format: str
    options: dict[str, str]
    rate: Fraction
    codec: Codec
    timeout: float  # seconds to connect, or to send one frame


class Relay:
    """Starts the process. The URL goes through a pipe, since anyone can read a command line."""

    def __init__(self, route: Route) -> None:
        self._unsent = [route]
        self._process = subprocess.Popen(
            COMMAND,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,  # Ctrl-C is for the run, which then ends this
        )

    @property
    def has_ended(self) -> bool:
        return self._process.poll() is not None

    def send(self, frame: Frame) -> str | None:
        """Waits until the frame is sent. Returns the cause if it was not."""
        requests, answers = self._pipes

        content = (
            replace(frame.planes, convert=None) if isinstance(frame, YuvFrame) else frame.pixels
        )
        try:
            if self._unsent:
                _write(requests, self._unsent.pop())
            _write(requests, (frame.slot, content, frame.pixel_aspect))
            return pickle.load(answers)
        except (OSError, EOFError):
            self.kill()
            self.finish()
            return NO_ANSWER

    def finish(self) -> None:
        """Lets it take leave of the receiver, and waits for that."""
        for pipe in self._pipes:
            with contextlib.suppress(OSError):
                pipe.close()
        self._process.wait()

    def kill(self) -> None:
        """From any thread."""
        self._process.kill()

    @property
    def _pipes(self) -> tuple[IO[bytes], IO[bytes]]:
        assert self._process.stdin and self._process.stdout
        return self._process.stdin, self._process.stdout


def _write(pipe: IO[bytes], message: object) -> None:
    pickle.dump(message, pipe, pickle.HIGHEST_PROTOCOL)
    pipe.flush()


class _Connection:
    """Connects with the first frame, and again with the first after a failure."""

    def __init__(self, route: Route) -> None:
        self._route = route
        self._container: Any = None

    def send(self, frame: Frame) -> str | None:
        route = self._route
        try:
            if self._container is None:
                options = dict(route.options)
                self._container = av.open(route.url, "w", route.format, container_options=options)
                self._encoder = Encoder(self._container, frame, route.rate, route.codec)
            self._container.mux(self._encoder.encode(frame))
        except (av.FFmpegError, OSError) as error:
            self.close()
            return cause_of(error, route.url)
        return None

    def close(self) -> None:
        container = self._container
        self._container = None
        if container is not None:
            with contextlib.suppress(av.FFmpegError, OSError):
                container.close()


@contextlib.contextmanager
def _exiting_after(seconds: float) -> Iterator[None]:
    """This watchdog needs no lock of Python's, and works even if the run itself was killed."""
    faulthandler.dump_traceback_later(seconds, exit=True)
    yield
    faulthandler.cancel_dump_traceback_later()


def main() -> None:
    requests = sys.stdin.buffer
    route = pickle.load(requests)
    connection = _Connection(route)
    while requests.peek(1):  # type: ignore[union-attr]
        frame = frame_at(*pickle.load(requests))
        with _exiting_after(route.timeout):
            cause = connection.send(frame)
        _write(sys.stdout.buffer, cause)
    with _exiting_after(route.timeout):
        connection.close()
