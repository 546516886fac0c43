"""`--report`: tables, a JSON summary and an HTML page."""

import robustsurg_deploy
from robustsurg_deploy.analysis.activity import Activity
from robustsurg_deploy.analysis.areas import shares_and_confidence
from robustsurg_deploy.analysis.page import Report
from robustsurg_deploy.analysis.tables import Tables
from robustsurg_deploy.analysis.timeline import Timeline
from robustsurg_deploy.drawing.overlay import OverlayStyle
from robustsurg_deploy.outputs.destinations import Destination
from robustsurg_deploy.outputs.records import Provenance
from robustsurg_deploy.runtime.result import Result
from robustsurg_deploy.runtime.segmenter import Segmenter
from robustsurg_deploy.support.files import replacing, write_json
from robustsurg_deploy.support.text import printable
from robustsurg_deploy.video.source import Source

REPORT_VERSION = 1


class ReportSink:
    def __init__(
        self,
        destination: Destination,
        segmenter: Segmenter,
        source: Source,
        style: OverlayStyle,
        provenance: Provenance,
        video_name: str | None,
    ) -> None:
        self.destination = destination
        self._segmenter = segmenter
        self._source = source
        self._provenance = provenance
        self._style = style
        self._video_name = video_name
        self._timeline = Timeline[Result](len(segmenter.classes))
        self._activity = Activity(segmenter.description.class_ids("instrument"))
        self._tables: Tables | None = None
        self.report: Report | None = None  # once it is closed

    def write(self, result: Result) -> None:
        if self._tables is None:
            self._tables = Tables(self.destination.working, self._segmenter.classes)
        shares, confidence = shares_and_confidence(result)
        self._tables.add(result, shares, confidence)
        self._activity.add(result)
        self._timeline.add(result.time, result.source.duration, shares, result.familiar is False)
        if result.familiar is not False:
            self._timeline.offer_key_frame(result.time, confidence, result)

    def close(self, partial: str | None) -> None:
        if self._tables is None:
            return
        self._activity.finish()
        self._tables.close(self._activity.events())
        segmenter = self._segmenter
        description = self._segmenter.description
        frames, unfamiliar, shares = self._timeline.totals()
        summary = {
            "format_version": REPORT_VERSION,
            "software": f"robustsurg-deploy {robustsurg_deploy.__version__}",
            "input": printable(self._source.name),
            "partial": partial and printable(partial),
            "frames": frames,
            "unfamiliar_frames": unfamiliar,
            "dropped_frames": self._source.dropped,
            "lost_frames": self._source.omissions.lost,
            "warnings": list(map(printable, self._source.omissions.notes)),
            "start": round(self._timeline.start, 4),
            "end": round(self._timeline.end, 4),
            "mean_shares": dict(zip(segmenter.classes, shares.round(4).tolist(), strict=True)),
            "model": {
                "name": description.name,
                "sha256": self._provenance.model,
                "not_validated": [info.name for info in description.classes if not info.validated],
            },
            "backend": str(segmenter.backend),
            "settings": self._provenance.settings,
        }
        summary |= self._activity.summary()
        write_json(self.destination.working / "summary.json", summary)
        self.report = Report(description, summary, self._timeline, self._activity)
        with replacing(self.destination.working / "report.html") as scratch:
            scratch.write_text(self.report.page(self._style, self._video_name), "utf-8", "replace")
