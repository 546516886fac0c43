"""`--report`: store what the model finds, and at the end make the report from all of it."""

import contextlib
from typing import Any, TextIO

import robustsurg_deploy
from robustsurg_deploy.analysis.first_pass import Observer, StoredObservations, as_line
from robustsurg_deploy.analysis.key_frames import KeyFrameChoice
from robustsurg_deploy.analysis.page import Report, VideoLink
from robustsurg_deploy.analysis.second_pass import SecondPass
from robustsurg_deploy.analysis.tables import BY_FRAME, FrameTables
from robustsurg_deploy.analysis.usable import is_trusted
from robustsurg_deploy.description.model import SeenFrames
from robustsurg_deploy.drawing.overlay import OverlayStyle
from robustsurg_deploy.outputs.destinations import Destination
from robustsurg_deploy.outputs.records import Provenance
from robustsurg_deploy.outputs.report_files import FRAMES_FILE, StoredRun, write_summary_and_page
from robustsurg_deploy.runtime.renaming import Identity
from robustsurg_deploy.runtime.result import Result
from robustsurg_deploy.runtime.segmenter import Segmenter
from robustsurg_deploy.sharing.key_frames import cleaned_key_frames
from robustsurg_deploy.sharing.tags import source_tag, without_names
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
        video: VideoLink,
        title: str | None = None,
    ) -> None:
        self.destination = destination
        self._segmenter = segmenter
        self._source = source
        self._provenance = provenance
        self._style = style
        self._video = video
        self._tag = source_tag(source)
        self._title = printable(title or self._tag)
        self._observe = Observer(segmenter.description.class_ids("instrument"))
        self._key_frames = KeyFrameChoice[Result]()
        self._files = contextlib.ExitStack()
        self._open: tuple[TextIO, FrameTables] | None = None
        self.report: Report | None = None  # once it is closed

    def write(self, result: Result) -> None:
        """The tables have the session's names until the end, so a killed run leaves those."""
        lines, tables = self._open or self._open_files()
        frame = self._observe(result)
        lines.write(as_line(frame))
        live = (
            (Identity(sighting.live_track, each.name, each.name_confidence), sighting)
            for each, sighting in zip(result.instruments, frame.sightings, strict=True)
        )
        tables.add(frame, is_trusted(frame), live if is_trusted(frame) else ())
        if is_trusted(frame) and result.is_inside:
            self._key_frames.offer(frame.time, frame.confidence, result)

    def _open_files(self) -> tuple[TextIO, FrameTables]:
        folder = self.destination.working
        lines = self._files.enter_context((folder / FRAMES_FILE).open("w", 1, "utf-8"))
        paths = (folder / name for name in BY_FRAME)
        tables = FrameTables(paths, self._segmenter.classes)
        self._files.callback(tables.close)
        self._open = lines, tables
        return self._open

    def close(self, partial: str | None) -> None:
        if self._open is None:
            return
        self._files.close()
        folder = self.destination.working
        if not all((folder / name).exists() for name in (FRAMES_FILE, *BY_FRAME)):
            raise self.destination.loss_of_files()
        description = self._segmenter.description
        run = StoredRun(
            about=self._about(partial),
            description=description.changed(seen=SeenFrames(), familiarity=(), views=None),  # long
            video=self._video,
            key_frames=cleaned_key_frames(
                self._key_frames.chosen, description, self._style, self._segmenter.cores.limit
            ),
        )
        run.write(folder)
        second_pass = SecondPass(StoredObservations(folder / FRAMES_FILE), description)
        findings = second_pass.write_tables(folder)
        self.report = write_summary_and_page(folder, run, findings)
        if too_few := findings.measures.warning():
            self._source.omissions.note(too_few)

    def _passable(self, message: str) -> str:
        return printable(without_names(message, self._source))

    def _about(self, partial: str | None) -> dict[str, Any]:
        description = self._segmenter.description
        return {
            "format_version": REPORT_VERSION,
            "software": f"robustsurg-deploy {robustsurg_deploy.__version__}",
            "input": self._tag,
            "title": self._title,
            "partial": partial and self._passable(partial),
            "dropped_frames": self._source.dropped,
            "lost_frames": self._source.omissions.lost,
            "warnings": list(map(self._passable, self._source.omissions.notes)),
            "model": {
                "name": description.name,
                "sha256": self._provenance.model,
                "not_validated": [info.name for info in description.classes if not info.validated],
            },
            "backend": str(self._segmenter.backend),
            "settings": self._provenance.settings,
        }
