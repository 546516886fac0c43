"""Each browser tab is a visit, with its own secret token, files and smoothing state."""

import atexit
import contextlib
import secrets
import shutil
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path

from robustsurg_deploy.apps.latest import Latest
from robustsurg_deploy.apps.playback import Playback
from robustsurg_deploy.runtime.result import Result
from robustsurg_deploy.runtime.segmenter import Segmenter
from robustsurg_deploy.runtime.session import Session
from robustsurg_deploy.support.arrays import Image
from robustsurg_deploy.support.scratch import scratch_folder

IDLE_LIMIT_S = 30 * 60  # an open page reports in well within this


class Visit:
    def __init__(self, segmenter: Segmenter, folder: Path, is_allowed: Callable[[], bool]) -> None:
        self.folder = folder
        self.seen_at = time.monotonic()
        self.is_allowed = is_allowed
        self.playback: Playback | None = None
        self.feed: Latest | None = None  # while it watches the shared one
        self.still: tuple[str, Result] | None = None  # an image's name and result
        self.images_sent = 0
        self._segmenter = segmenter
        self._lock = threading.Lock()
        self._session: Session | None = None
        self._camera_lock = threading.Lock()

    def new_path(self) -> Path:
        """A name of our own: nothing a visitor sends becomes part of a path."""
        return self.folder / secrets.token_hex(8)

    def play(self, start: Callable[[], Playback] | None) -> None:
        """Start the next recording, and only if that works, delete the last one's results."""
        with self._lock:
            earlier = self.playback
            self.playback = start() if start else None
            if earlier:
                earlier.discard()

    def camera_frame(self, pixels: Image) -> Result:
        with self._camera_lock:
            if self._session is None:
                self._session = self._segmenter.session()
            return self._session(pixels, time.monotonic())


class Visits:
    def __init__(self, segmenter: Segmenter) -> None:
        self._segmenter = segmenter
        self._visits: dict[str, Visit] = {}
        self._scratch = contextlib.ExitStack()
        self.folder = self._scratch.enter_context(scratch_folder())
        atexit.register(self._scratch.close)  # for a server that never starts

    def begin(self, is_allowed: Callable[[], bool] = lambda: True) -> str:
        """The visit ends as soon as `is_allowed` fails, as it does on signing out."""
        token = secrets.token_urlsafe(24)
        folder = Path(tempfile.mkdtemp(dir=self.folder))
        self._visits[token] = Visit(self._segmenter, folder, is_allowed)
        return token

    def get(self, token: str) -> Visit | None:
        visit = self._visits.get(token)
        if visit is None or not visit.is_allowed():
            return None
        visit.seen_at = time.monotonic()
        return visit

    def end(self, token: str) -> None:
        if visit := self._visits.pop(token, None):
            visit.play(None)
            shutil.rmtree(visit.folder, ignore_errors=True)

    def end_idle(self, limit: float = IDLE_LIMIT_S) -> None:
        for token, visit in list(self._visits.items()):
            if time.monotonic() - visit.seen_at >= limit or not visit.is_allowed():
                self.end(token)

    def close(self) -> None:
        self.end_idle(0)
        self._scratch.close()
