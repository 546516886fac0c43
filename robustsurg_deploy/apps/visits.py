"""Each browser tab is a visit, with its own secret token, files and smoothing state."""

import atexit
import contextlib
import secrets
import shutil
import tempfile
import threading
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from robustsurg_deploy.apps.latest import Latest
from robustsurg_deploy.apps.playback import Playback
from robustsurg_deploy.runtime.result import Result
from robustsurg_deploy.runtime.segmenter import Segmenter
from robustsurg_deploy.runtime.session import Session
from robustsurg_deploy.support.arrays import Image
from robustsurg_deploy.support.scratch import scratch_folder

IDLE_LIMIT_S = 30 * 60  # an open page reports in well within this
Work = TypeVar("Work")


@dataclass(frozen=True)
class Still:
    name: str
    tag: str
    result: Result


class Shelf(Generic[Work]):
    """Holds the work on show. Work that was overtaken or called off never takes its place."""

    def __init__(self) -> None:
        self.shown: Work | None = None
        self._turn = 0
        self._lock = threading.Lock()

    def next_turn(self) -> int:
        """Calls off whatever is still in work."""
        with self._lock:
            self._turn += 1
            return self._turn

    def put(self, work: Work | None, turn: int) -> Work | None:
        """Gives what is left over: the earlier work, or this one if its turn has passed."""
        with self._lock:
            if turn != self._turn:
                return work
            earlier = self.shown
            self.shown = work
            return earlier

    def clear(self) -> Work | None:
        return self.put(None, self.next_turn())


class Visit:
    def __init__(self, segmenter: Segmenter, folder: Path, sign_in: str | None) -> None:
        self.token = secrets.token_urlsafe(24)
        self.folder = folder
        self.sign_in = sign_in
        self.page = 0  # counts reloads; only the newest page is answered
        self.seen_at = time.monotonic()
        self.recording = Shelf[Playback]()
        self.image = Shelf[Still]()
        self.feed: Latest | None = None  # while it watches the shared one
        self._segmenter = segmenter
        self._session: Session | None = None
        self._camera_lock = threading.Lock()

    def new_path(self) -> Path:
        """A name of our own: nothing a visitor sends becomes part of a path."""
        return self.folder / secrets.token_hex(8)

    def turn_page(self) -> None:
        """The new page shows what is there now, so nothing may replace that behind its back."""
        self.page += 1
        self.recording.next_turn()
        self.image.next_turn()

    def play(self, playback: Playback, turn: int) -> None:
        """It replaces the last recording's results only once it has a frame to show."""
        left_over: Playback | None = playback
        try:
            playback.wait_for_first_frame()
            left_over = self.recording.put(playback, turn)
        finally:
            if left_over:
                left_over.discard()

    def clear_recording(self) -> None:
        if playback := self.recording.clear():
            playback.discard()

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

    def begin(self, sign_in: str | None) -> Visit:
        visit = Visit(self._segmenter, Path(tempfile.mkdtemp(dir=self.folder)), sign_in)
        self._visits[visit.token] = visit
        return visit

    def get(self, token: str, sign_in: str | None) -> Visit | None:
        """Only for the sign-in that began it."""
        visit = self._visits.get(token)
        if visit is None or visit.sign_in != sign_in:
            return None
        visit.seen_at = time.monotonic()
        return visit

    def end_those_of(self, sign_in: str) -> None:
        for visit in list(self._visits.values()):
            if visit.sign_in == sign_in:
                self._end(visit)

    def end_idle(self, limit: float = IDLE_LIMIT_S) -> None:
        for visit in list(self._visits.values()):
            if time.monotonic() - visit.seen_at >= limit:
                self._end(visit)

    def _end(self, visit: Visit) -> None:
        self._visits.pop(visit.token, None)
        visit.image.clear()
        visit.clear_recording()
        shutil.rmtree(visit.folder, ignore_errors=True)

    def close(self) -> None:
        self.end_idle(0)
        self._scratch.close()
