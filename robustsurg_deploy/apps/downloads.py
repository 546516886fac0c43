"""A finished run's files. Those that take long are made when they are asked for."""

import json
import threading
import zipfile
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import asdict
from fractions import Fraction
from pathlib import Path

from robustsurg_deploy.analysis.page import Report, VideoLink
from robustsurg_deploy.apps.review import Review
from robustsurg_deploy.drawing.overlay import Overlay, OverlayStyle
from robustsurg_deploy.jobs.outcome import Outcome
from robustsurg_deploy.outputs.destinations import Destination
from robustsurg_deploy.outputs.markers import PARTIAL
from robustsurg_deploy.outputs.masks.stored import (
    CLASSES_FILE,
    StoredMask,
    class_table,
    encode_mask,
)
from robustsurg_deploy.outputs.places import MARKER, REPORT, Place
from robustsurg_deploy.outputs.records import Provenance, Tally
from robustsurg_deploy.runtime.result import Result
from robustsurg_deploy.runtime.segmenter import Segmenter
from robustsurg_deploy.sharing.video.copying import Copier, Treatment
from robustsurg_deploy.sharing.video.sheet import ClipSheet, sheet_page
from robustsurg_deploy.support.errors import InputError
from robustsurg_deploy.support.stopping import Stop
from robustsurg_deploy.video.phantom import LABEL
from robustsurg_deploy.video.writing.writer import VideoWriter

OVERLAY = "overlay.mp4"
CLEANED = "cleaned.mp4"
SHEET = "review.html"
MASKS = "masks.zip"
PAGE = "report.html"
TABLES_LOST = "The tables were changed or deleted on the server; run the recording again."
NO_SHEET = "There is no cleaned video to review; ask for the video to see why."
NOTHING_INSIDE = "No part of this recording is surely inside the body, so none can be shared."
TITLES = {
    OVERLAY: "Overlay video",
    CLEANED: "Cleaned video",
    SHEET: "Its review sheet",
    MASKS: "Masks",
    PAGE: "Report",
    "frames.csv": "Table",
    "instruments.csv": "Instruments",
    "events.csv": "Events",
    "views.csv": "Views",
    "tracks.csv": "Tracks",
    "tracks.txt": "MOT tracks",
    "summary.json": "Summary",
}


class Download:
    """One file in one style and of one report, which may still be being written."""

    def __init__(self, style: OverlayStyle | None, report: Report) -> None:
        """A file that has no style does not depend on the report's names either."""
        self._style = style
        self.report = report
        self.stop = Stop()
        self.progress = 0.0  # from 0 to 1
        self.path = Future[Path]()

    def will_do(self, style: OverlayStyle | None, report: Report) -> bool:
        """Whether it is up to date, and is under way or is there as its record has it."""
        if style and (style != self._style or report is not self.report):
            return False
        if not self.path.done():
            return True
        return self.path.exception() is None and _is_as_recorded(Place(self.path.result()))


def _is_as_recorded(place: Place) -> bool:
    record = place.record()
    return record is not None and place.matches(record)


class Downloads:
    def __init__(
        self, folder: Path, review: Review, outcome: Outcome, rate: Fraction, segmenter: Segmenter
    ) -> None:
        """`folder` holds the run's report."""
        assert outcome.provenance
        self._folder = folder
        self._review = review
        self._provenance = outcome.provenance
        self._partial = outcome.partial
        self._rate = rate
        self._segmenter = segmenter
        self._sheet = ""  # of the cleaned video
        self._by_name: dict[str, Download] = {}
        self._worker = ThreadPoolExecutor(1)
        self._lock = threading.Lock()

    def prepare(self, name: str, style: OverlayStyle) -> Download:
        """Begins the file, unless it is there or under way in this style."""
        wanted = style if name in (OVERLAY, PAGE) else None
        if name == SHEET:
            self.prepare(CLEANED, style)
        with self._lock:
            earlier = self._by_name.get(name)
            report = self._review.report
            if earlier and earlier.will_do(wanted, report):
                return earlier
            if earlier:
                earlier.stop.set()
            download = Download(wanted, report)
            self._by_name[name] = download
            if name in (OVERLAY, CLEANED, SHEET, MASKS, PAGE):
                download.path = self._worker.submit(self._write, name, style, download)
            elif _is_as_recorded(Place(self._folder, REPORT)):
                download.path.set_result(self._folder / name)
            else:
                download.path.set_exception(InputError(TABLES_LOST))
            return download

    def saved_as(self, name: str) -> str:
        """With the recording's tag, since its own name may be a patient's."""
        tag = self._review.report.summary["input"]
        parts = ["phantom" if tag == LABEL else tag, *(["PARTIAL"] if self._partial else []), name]
        return "-".join(parts)

    def cancel(self) -> None:
        for download in self._by_name.values():
            download.stop.set()
        wait([download.path for download in self._by_name.values()])

    def _results(self, download: Download, part: int = 0, parts: int = 1) -> Iterator[Result]:
        """The session's own. `part` says which of a download's readings this is."""
        for position, result in enumerate(self._review.results()):
            if download.stop.is_set():
                raise InputError("The settings or the results changed; ask for the file again.")
            download.progress = (part + position / len(self._review)) / parts
            yield result

    def _write(self, name: str, style: OverlayStyle, download: Download) -> Path:
        with Destination(self._folder / "downloads" / name, overwrite=True) as destination:
            destination.reserve()
            destination.begin(self._provenance_in(style))
            path = destination.working
            if name == PAGE:
                page = self._review.report_in(style).page(style, VideoLink())
                path.write_text(page, "utf-8", "replace")
            elif name == OVERLAY:
                self._write_overlay(path, download, style)
            elif name == CLEANED:
                self._write_cleaned(path, download)
            elif name == SHEET:
                if not self._sheet:
                    raise InputError(NO_SHEET)
                path.write_text(self._sheet, "utf-8")
            else:
                self._write_masks(path, self._results(download))
            if self._partial:
                destination.abandon(self._partial)
                return path
            destination.complete(Tally(frames=len(self._review)))
            return destination.path

    def _provenance_in(self, style: OverlayStyle) -> Provenance:
        settings = self._provenance.settings | {"style": asdict(style)}
        return self._provenance.model_copy(update={"settings": settings})

    def _write_overlay(self, path: Path, download: Download, style: OverlayStyle) -> None:
        writer = VideoWriter(path, self._rate)
        overlay = Overlay(download.report.description, style, numbered=True)
        try:
            for result in self._results(download):
                writer.write(overlay.video_frame(download.report.renamed(result)))
        finally:
            writer.close(comment="partial" if self._partial else None)

    def _write_cleaned(self, path: Path, download: Download) -> None:
        first, second = ((each.source for each in self._results(download, n, 2)) for n in (0, 1))
        copier = Copier(self._segmenter, Treatment())
        survey = copier.survey(first)
        if not survey.kept.any():
            raise InputError(NOTHING_INSIDE)
        positions = range(len(survey.kept))
        sheet = ClipSheet(self.saved_as(CLEANED), survey, positions, copier.treatment)
        copier.write(second, survey, positions, path, self._rate, sheet.offer)
        self._sheet = sheet_page([sheet])

    def _write_masks(self, path: Path, results: Iterator[Result]) -> None:
        classes = self._review.description.classes
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr(CLASSES_FILE, json.dumps(class_table(classes), indent=1) + "\n")
            if self._partial:
                archive.writestr(MARKER, f"{PARTIAL} (masks): {self._partial}\n")
            for result in results:
                stored = StoredMask(result.index, result.time, result.mask)
                archive.writestr(f"{result.index:06d}.png", encode_mask(stored, classes))
