"""A finished run's files. Those that take long are made when they are asked for."""

import json
import threading
import zipfile
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from fractions import Fraction
from pathlib import Path

from robustsurg_deploy.analysis.page import Report
from robustsurg_deploy.apps.review import Review
from robustsurg_deploy.drawing.overlay import Overlay, OverlayStyle
from robustsurg_deploy.outputs.masks.stored import (
    CLASSES_FILE,
    StoredMask,
    class_table,
    encode_mask,
)
from robustsurg_deploy.runtime.result import Result
from robustsurg_deploy.support.errors import InputError
from robustsurg_deploy.support.files import replacing
from robustsurg_deploy.support.stopping import Stop
from robustsurg_deploy.video.writing.writer import VideoWriter

OVERLAY = "overlay.mp4"
MASKS = "masks.zip"
PAGE = "report.html"
TITLES = {
    OVERLAY: "Overlay video",
    MASKS: "Masks",
    PAGE: "Report",
    "frames.csv": "Table",
    "instruments.csv": "Instruments",
    "events.csv": "Events",
    "tracks.txt": "Tracks",
    "summary.json": "Summary",
}


class Download:
    """One file in one style, which may still be being written."""

    def __init__(self, style: OverlayStyle | None) -> None:
        self.style = style
        self.stop = Stop()
        self.progress = 0.0  # from 0 to 1
        self.path = Future[Path]()

    @property
    def has_failed(self) -> bool:
        return self.path.done() and self.path.exception() is not None


class Downloads:
    def __init__(self, folder: Path, review: Review, report: Report, rate: Fraction) -> None:
        self._folder = folder
        self._review = review
        self._report = report
        self._rate = rate
        self._by_name: dict[str, Download] = {}
        self._worker = ThreadPoolExecutor(1)
        self._lock = threading.Lock()

    def prepare(self, name: str, style: OverlayStyle) -> Download:
        """Begins the file, unless it is there or under way in this style."""
        wanted = style if name in (OVERLAY, PAGE) else None
        with self._lock:
            earlier = self._by_name.get(name)
            if earlier and earlier.style == wanted and not earlier.has_failed:
                return earlier
            if earlier:
                earlier.stop.set()
            download = Download(wanted)
            self._by_name[name] = download
            if name in (OVERLAY, MASKS, PAGE):
                download.path = self._worker.submit(self._write, name, style, download)
            else:
                download.path.set_result(self._folder / name)
            return download

    def cancel(self) -> None:
        for download in self._by_name.values():
            download.stop.set()
        wait([download.path for download in self._by_name.values()])

    def _results(self, download: Download) -> Iterator[Result]:
        for position, result in enumerate(self._review.results()):
            if download.stop.is_set():
                raise InputError("The settings or the results changed; ask for the file again.")
            download.progress = position / len(self._review)
            yield result

    def _write(self, name: str, style: OverlayStyle, download: Download) -> Path:
        with replacing(self._folder / name) as scratch:
            if name == PAGE:
                scratch.write_text(self._report.page(style, OVERLAY), "utf-8", "replace")
            elif name == OVERLAY:
                self._write_overlay(scratch, self._results(download), style)
            else:
                self._write_masks(scratch, self._results(download))
        return self._folder / name

    def _write_overlay(self, path: Path, results: Iterator[Result], style: OverlayStyle) -> None:
        writer = VideoWriter(path, self._rate)
        overlay = Overlay(self._report.description, style)
        try:
            for result in results:
                writer.write(overlay.video_frame(result))
        finally:
            writer.close(comment="partial" if self._report.summary["partial"] else None)

    def _write_masks(self, path: Path, results: Iterator[Result]) -> None:
        classes = self._report.description.classes
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr(CLASSES_FILE, json.dumps(class_table(classes), indent=1))
            for result in results:
                stored = StoredMask(result.index, result.time, result.mask)
                archive.writestr(f"{result.index:06d}.png", encode_mask(stored, classes))
