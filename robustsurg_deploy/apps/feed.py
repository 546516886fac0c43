"""The app's `--source`: one connection and one session, which all viewers share."""

import math
import threading
import time

from robustsurg_deploy.apps.latest import Latest
from robustsurg_deploy.runtime.segmenter import Segmenter
from robustsurg_deploy.support.errors import RobustSurgError, without_folders
from robustsurg_deploy.support.stopping import Stop
from robustsurg_deploy.video.reading.feeds import Patience
from robustsurg_deploy.video.reading.sources import address_of, open_source

GONE_S = 3  # a viewer that has not asked for this long has left
RETRY_PAUSE_S = 0.5


class SharedFeed:
    """It is connected only while someone watches, and keeps trying while it is down."""

    def __init__(self, segmenter: Segmenter, source: str) -> None:
        self._segmenter = segmenter
        self._source = source
        address = address_of(source)
        self.name = address.name if address else open_source(source).name
        self.latest = Latest()
        self.trouble = ""
        self._viewers: dict[object, float] = {}
        self._stop: Stop | None = None
        self._lock = threading.Lock()

    def join(self, viewer: object) -> Latest:
        with self._lock:
            self._viewers[viewer] = time.monotonic()
            if self._stop is None or self.latest.has_ended:
                self._stop = Stop()
                self.latest = Latest()
                self.trouble = ""
                for job in self._play, self._watch_viewers:
                    threading.Thread(
                        target=job, args=(self._stop, self.latest), daemon=True
                    ).start()
            return self.latest

    def keep_alive(self, viewer: object) -> bool:
        """False if the viewer was taken to have left, and must join again."""
        with self._lock:
            if viewer in self._viewers:
                self._viewers[viewer] = time.monotonic()
            return viewer in self._viewers

    def leave(self, viewer: object = None) -> None:
        with self._lock:
            self._viewers.pop(viewer, None)
            for each, seen_at in list(self._viewers.items()):
                if time.monotonic() - seen_at > GONE_S:
                    del self._viewers[each]
            if self._stop and not self._viewers:
                self._stop.set()
                self._stop = None

    def _watch_viewers(self, stop: Stop, latest: Latest) -> None:
        while not (stop.wait(1) or latest.has_ended):
            self.leave()

    def _play(self, stop: Stop, latest: Latest) -> None:
        while not stop.is_set():
            try:
                source = open_source(self._source, live=True, patience=Patience(5, math.inf))
                for result in self._segmenter.stream(source, stop=stop):
                    self.trouble = ""
                    latest.put(result)
                break
            except (RobustSurgError, OSError) as error:
                self.trouble = without_folders(error)
                stop.wait(RETRY_PAUSE_S)
        latest.end()
