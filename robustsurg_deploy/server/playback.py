"""One video or feed running through the model on its own thread, for one visitor."""

import shutil
import threading
import time
from collections.abc import Callable
from pathlib import Path

from robustsurg_deploy.drawing.overlay import OverlayStyle
from robustsurg_deploy.errors import one_line
from robustsurg_deploy.jobs.job import Outputs, Settings, run_job
from robustsurg_deploy.runtime.result import Result
from robustsurg_deploy.runtime.segmenter import Segmenter
from robustsurg_deploy.stopping import Stop
from robustsurg_deploy.video.frame import Source

DOWNLOADS = {
    "overlay.mp4": "Overlay video",
    "masks.zip": "Masks",
    "report.html": "Report",
    "frames.csv": "Table",
    "summary.json": "Summary",
}
MAX_CATCH_UP_S = 0.2


class Playback:
    """Keeps only the newest result, so a slow browser skips frames and never falls behind."""

    def __init__(
        self,
        segmenter: Segmenter,
        source: Source,
        style: OverlayStyle,
        folder: Path | None,
        when_read: Callable[[], None] = lambda: None,
    ) -> None:
        """Outputs go to `folder` if there is one. `when_read` runs once the source is closed."""
        self.source, self.style, self.folder = source, style, folder
        self.real_speed = True
        self.count, self.is_finished, self.message = 0, False, ""
        self._newest: Result | None = None
        self._changed, self._stop, self._origin = threading.Condition(), Stop(), 0.0
        self._thread = threading.Thread(target=self._run, args=(segmenter, when_read), daemon=True)
        self._thread.start()

    def _run(self, segmenter: Segmenter, when_read: Callable[[], None]) -> None:
        folder = self.folder
        outputs = Outputs(folder / "overlay.mp4", folder / "masks", folder) if folder else Outputs()
        try:
            outcome = run_job(
                segmenter, self.source, outputs, Settings(self.style), self._show, self._stop
            )
            if self._stop.is_set():
                self.message = f"Stopped after {outcome.frames} frames."
            elif outcome.partial:
                self.message = f"Only part of it was read. {outcome.partial}"
            if outputs.masks:
                shutil.make_archive(str(outputs.masks), "zip", outputs.masks)
                shutil.rmtree(outputs.masks)
        except KeyboardInterrupt:
            self.message = "Stopped before the first frame."
        except Exception as error:
            self.message = one_line(error)
        finally:
            when_read()
            with self._changed:
                self.is_finished = True
                self._changed.notify_all()

    def _show(self, result: Result) -> None:
        if not self.source.is_live:
            now = time.perf_counter()
            self._origin = max(self._origin, now - result.time - MAX_CATCH_UP_S)
            if self.real_speed and self.count:
                self._stop.wait(self._origin + result.time - now)
            else:
                self._origin = now - result.time
        with self._changed:
            self._newest, self.count = result, self.count + 1
            self._changed.notify_all()

    def newer_than(self, count: int, timeout: float) -> tuple[int, Result | None]:
        with self._changed:
            self._changed.wait_for(lambda: self.count > count or self.is_finished, timeout)
            return self.count, self._newest if self.count > count else None

    def stop(self) -> None:
        self._stop.set()
        self._thread.join()

    def downloads(self) -> dict[str, Path]:
        if not (self.folder and self.is_finished):
            return {}
        return {name: self.folder / name for name in DOWNLOADS if (self.folder / name).is_file()}
