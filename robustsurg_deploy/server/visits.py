"""Each open page is a visit, with its own secret token, files and smoothing state."""

import secrets
import shutil
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path

from robustsurg_deploy.arrays import Image
from robustsurg_deploy.runtime.result import Result
from robustsurg_deploy.runtime.segmenter import Segmenter
from robustsurg_deploy.server.playback import Playback

IDLE_LIMIT_S = 300  # an open page reports in well within this


class Visit:
    def __init__(self, segmenter: Segmenter, folder: Path) -> None:
        self.folder, self.seen_at = folder, time.monotonic()
        self.playback: Playback | None = None
        self.still: Result | None = None
        self._session, self._lock = segmenter.session(), threading.Lock()

    def new_path(self) -> Path:
        """A name of our own: nothing a visitor sends becomes part of a path."""
        return self.folder / secrets.token_hex(8)

    def play(self, start: Callable[[], Playback] | None) -> None:
        """End what is playing, delete its outputs, and start the next."""
        with self._lock:
            if self.playback:
                self.playback.stop()
                if self.playback.folder:
                    shutil.rmtree(self.playback.folder, ignore_errors=True)
            self.playback = None
            self.playback = start() if start else None

    def camera_frame(self, pixels: Image) -> Result:
        with self._lock:
            return self._session(pixels, time.monotonic())


class Visits:
    def __init__(self, segmenter: Segmenter) -> None:
        self._segmenter, self._visits = segmenter, dict[str, Visit]()
        self._scratch = tempfile.TemporaryDirectory(prefix="robustsurg-")
        self.folder = Path(self._scratch.name)

    def begin(self) -> str:
        token = secrets.token_urlsafe(24)
        self._visits[token] = Visit(self._segmenter, Path(tempfile.mkdtemp(dir=self.folder)))
        return token

    def get(self, token: str) -> Visit | None:
        if visit := self._visits.get(token):
            visit.seen_at = time.monotonic()
        return visit

    def end(self, token: str) -> None:
        if visit := self._visits.pop(token, None):
            visit.play(None)
            shutil.rmtree(visit.folder, ignore_errors=True)

    def end_idle(self, limit: float = IDLE_LIMIT_S) -> None:
        for token, visit in list(self._visits.items()):
            if time.monotonic() - visit.seen_at >= limit:
                self.end(token)

    def close(self) -> None:
        self.end_idle(0)
        self._scratch.cleanup()
