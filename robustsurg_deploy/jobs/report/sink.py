"""`--report`: a CSV row a frame, a JSON summary and an HTML page."""

import csv
import io
from dataclasses import replace
from typing import Any, TextIO

import PIL.Image

import robustsurg_deploy
from robustsurg_deploy.drawing.overlay import Overlay, OverlayStyle
from robustsurg_deploy.files import as_cell, replacing, sha256_of, write_json
from robustsurg_deploy.jobs.destinations import Destination
from robustsurg_deploy.jobs.report.areas import shares_and_confidence
from robustsurg_deploy.jobs.report.page import report_page
from robustsurg_deploy.jobs.report.timeline import Timeline
from robustsurg_deploy.runtime.result import Result
from robustsurg_deploy.runtime.segmenter import Segmenter
from robustsurg_deploy.video.frame import Source

REPORT_VERSION = 1
REPORT_FILES = r"frames\.csv|summary\.json|report\.html"
KEY_FRAME_SIZE = (640, 480)


class ReportSink:
    def __init__(
        self,
        destination: Destination,
        segmenter: Segmenter,
        source: Source,
        style: OverlayStyle,
        settings: dict[str, Any],
    ) -> None:
        self.destination, self._segmenter, self._source = destination, segmenter, source
        self._settings = settings | {"framing": segmenter.framing}
        self._overlay = Overlay(segmenter.description, replace(style, side_by_side=False))
        self._timeline = Timeline(len(segmenter.classes))
        self._table: TextIO | None = None

    def write(self, result: Result) -> None:
        if self._table is None:
            self._table = (self.destination.working / "frames.csv").open(
                "w", 1, "utf-8", newline=""
            )
            header = ["index", "time", *self._segmenter.classes, "confidence", "familiar"]
            csv.writer(self._table).writerow(map(as_cell, header))
        shares, confidence = shares_and_confidence(result)
        numbers = (f"{value:.4f}" for value in (result.time, *shares, confidence))
        csv.writer(self._table).writerow([result.index, *numbers, result.familiar])
        self._timeline.add(result.time, result.source.duration, shares, result.familiar is False)
        if result.familiar is not False:
            self._timeline.offer_key_frame(result.time, confidence, lambda: self._jpeg(result))

    def _jpeg(self, result: Result) -> bytes:
        picture, encoded = PIL.Image.fromarray(self._overlay(result)), io.BytesIO()
        if (aspect := result.source.pixel_aspect) != 1:
            picture = picture.resize((max(1, round(picture.width * aspect)), picture.height))
        picture.thumbnail(KEY_FRAME_SIZE, PIL.Image.Resampling.BILINEAR)
        picture.save(encoded, "JPEG", quality=80)
        return encoded.getvalue()

    def close(self, partial: str | None) -> None:
        if self._table is None:
            return
        self._table.close()
        segmenter, description = self._segmenter, self._segmenter.description
        frames, unfamiliar, shares = self._timeline.totals()
        summary = {
            "format_version": REPORT_VERSION,
            "software": f"robustsurg-deploy {robustsurg_deploy.__version__}",
            "input": self._source.name,
            "partial": partial,
            "frames": frames,
            "unfamiliar_frames": unfamiliar,
            "dropped_frames": self._source.dropped,
            "lost_frames": self._source.omissions.lost,
            "warnings": self._source.omissions.notes,
            "start": round(self._timeline.start, 4),
            "end": round(self._timeline.end, 4),
            "mean_shares": dict(zip(segmenter.classes, shares.round(4).tolist(), strict=True)),
            "model": {
                "name": description.name,
                "sha256": sha256_of(segmenter.model_path),
                "not_validated": [info.name for info in description.classes if not info.validated],
            },
            "backend": str(segmenter.backend),
            "settings": self._settings,
        }
        write_json(self.destination.working / "summary.json", summary)
        shown = {index: description.classes[index] for index in self._overlay.class_ids}
        with replacing(self.destination.working / "report.html") as scratch:
            scratch.write_text(report_page(summary, self._timeline, shown), "utf-8", "replace")
