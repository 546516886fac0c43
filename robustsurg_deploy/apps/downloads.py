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

OVERLAY, MASKS, PAGE = "overlay.mp4", "masks.zip", "report.html"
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


class Making:
    """One file in the making, in one style."""

    def __init__(self, style: OverlayStyle | None) -> None:
        self.style, self.stop, self.share = style, Stop(), 0.0
        self.path = Future[Path]()


class Downloads:
    def __init__(self, folder: Path, review: Review, report: Report, rate: Fraction) -> None:
        self._folder, self._review, self._report, self._rate = folder, review, report, rate
        self._making: dict[str, Making] = {}
        self._worker, self._lock = ThreadPoolExecutor(1), threading.Lock()

    def prepare(self, name: str, style: OverlayStyle) -> Making:
        """Begins the file, unless it is there or under way in this style."""
        wanted = style if name in (OVERLAY, PAGE) else None
        with self._lock:
            earlier = self._making.get(name)
            has_failed = earlier and earlier.path.done() and earlier.path.exception()
            if earlier and earlier.style == wanted and not has_failed:
                return earlier
            if earlier:
                earlier.stop.set()
            making = self._making[name] = Making(wanted)
            if name in (OVERLAY, MASKS, PAGE):
                making.path = self._worker.submit(self._make, name, style, making)
            else:
                making.path.set_result(self._folder / name)
            return making

    def cancel(self) -> None:
        for making in self._making.values():
            making.stop.set()
        wait([making.path for making in self._making.values()])

    def _results(self, making: Making) -> Iterator[Result]:
        for position, result in enumerate(self._review.results()):
            if making.stop.is_set():
                raise InputError("The settings or the results changed; ask for the file again.")
            making.share = position / len(self._review)
            yield result

    def _make(self, name: str, style: OverlayStyle, making: Making) -> Path:
        description, partial = self._report.description, self._report.summary["partial"]
        with replacing(self._folder / name) as scratch:
            if name == PAGE:
                scratch.write_text(self._report.page(style, OVERLAY), "utf-8", "replace")
            elif name == OVERLAY:
                writer, overlay = VideoWriter(scratch, self._rate), Overlay(description, style)
                try:
                    for result in self._results(making):
                        writer.write(overlay.video_frame(result))
                finally:
                    writer.close(comment="partial" if partial else None)
            else:
                with zipfile.ZipFile(scratch, "w") as archive:
                    archive.writestr(
                        CLASSES_FILE, json.dumps(class_table(description.classes), indent=1)
                    )
                    for result in self._results(making):
                        stored = StoredMask(result.index, result.time, result.mask)
                        archive.writestr(
                            f"{result.index:06d}.png", encode_mask(stored, description.classes)
                        )
        return self._folder / name
