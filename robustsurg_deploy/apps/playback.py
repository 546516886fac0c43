"""One recording running through the model on its own thread, and then kept for review."""

import shutil
import threading
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Literal

from robustsurg_deploy.analysis.corrections import Correction
from robustsurg_deploy.apps.downloads import Downloads
from robustsurg_deploy.apps.history import standing
from robustsurg_deploy.apps.latest import Latest
from robustsurg_deploy.apps.review import Review
from robustsurg_deploy.drawing.overlay import OverlayStyle
from robustsurg_deploy.jobs.job import run_job
from robustsurg_deploy.jobs.outcome import Ending
from robustsurg_deploy.jobs.plan import Outputs, Settings
from robustsurg_deploy.outputs.correcting import CorrectedReport, report_destination
from robustsurg_deploy.runtime.result import Result
from robustsurg_deploy.runtime.segmenter import Segmenter
from robustsurg_deploy.support.errors import InputError, without_folders
from robustsurg_deploy.support.stopping import Stop
from robustsurg_deploy.video.source import Source

State = Literal["playing", "finished", "partial", "failed"]
MAX_CATCH_UP_S = 0.2


class Playback:
    def __init__(
        self,
        segmenter: Segmenter,
        source: Source,
        style: OverlayStyle,
        folder: Path,
        when_read: Callable[[], None] = lambda: None,
    ) -> None:
        """`when_read` runs once the source is closed."""
        folder.mkdir(parents=True)
        self.id = folder.name
        self.source = source
        self._style = style
        self._folder = folder
        self.state: State = "playing"
        self.message = ""
        self.real_speed = True
        self.latest = Latest()
        self.review = Review(folder / "review")
        self.corrections: list[Correction] = []  # in the order that they were made
        self.downloads: Downloads | None = None
        self._stop = Stop()
        self._folder_lock = threading.Lock()
        self._origin = 0.0
        self._thread = threading.Thread(target=self._run, args=(segmenter, when_read), daemon=True)
        self._thread.start()

    def _run(self, segmenter: Segmenter, when_read: Callable[[], None]) -> None:
        state: State = "failed"
        try:
            outputs = Outputs(report=self._folder)
            settings = Settings(self._style)
            outcome = run_job(
                segmenter, self.source, outputs, settings, self._show, self._stop, [self.review]
            )
            if outcome.ending is Ending.INTERRUPTED:
                self.message = f"Stopped after {outcome.frames} frames."
            elif outcome.partial:
                self.message = f"Only part of it was read. {outcome.partial}"
            if outcome.report and len(self.review):
                self.review.show(outcome.report)
                self.downloads = Downloads(
                    self._folder, self.review, outcome, self.source.rate, segmenter
                )
                state = "partial" if outcome.partial else "finished"
        except Exception as error:
            self.message = without_folders(error)
        finally:
            when_read()
            self.state = state
            self.latest.end()

    def _show(self, result: Result) -> None:
        now = time.perf_counter()
        self._origin = max(self._origin, now - result.time - MAX_CATCH_UP_S)
        if self.real_speed and self.latest.count:
            self._stop.wait(self._origin + result.time - now)
        else:
            self._origin = now - result.time
        self.latest.put(result)

    @property
    def has_results(self) -> bool:
        return self.state in ("finished", "partial")

    def correct(self, correction: Correction) -> None:
        with self._folder_lock:
            self._make_report([*self.corrections, correction])

    def undo(self) -> None:
        with self._folder_lock:
            self._make_report(self.corrections[:-1])

    def _make_report(self, corrections: list[Correction]) -> None:
        """As `--corrections` does."""
        with report_destination(self._folder) as destination:
            try:
                checked = CorrectedReport(destination, standing(corrections))
            except InputError as error:
                raise InputError(str(error).removeprefix(f"{self._folder}: ")) from None
            self.review.report = checked.write()
        self.corrections = corrections

    def wait_for_first_frame(self) -> None:
        """Raises if the run ends without one."""
        count, _ = self.latest.newer_than(0, timeout=None)
        if not count:
            raise InputError(self.message)

    def captioned(self, style: OverlayStyle) -> OverlayStyle:
        """The phantom says that it is one, in every style."""
        return replace(style, caption=self._style.caption)

    def stop(self) -> None:
        self._stop.set()
        self._thread.join()

    def discard(self) -> None:
        self.stop()
        if self.downloads:
            self.downloads.cancel()
        with self._folder_lock:
            shutil.rmtree(self._folder, ignore_errors=True)
