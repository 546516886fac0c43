"""Many recordings: each gets its own outputs, and a rerun does only what is left."""

import functools
from dataclasses import astuple, dataclass, replace
from pathlib import Path
from typing import Any

from robustsurg_deploy.jobs.job import Job, carry_out, locked
from robustsurg_deploy.jobs.naming import literal_name, output_name
from robustsurg_deploy.jobs.plan import (
    Destinations,
    Outputs,
    Settings,
    destinations_of,
    provenance_of,
)
from robustsurg_deploy.jobs.reruns import is_due
from robustsurg_deploy.jobs.summary import Row
from robustsurg_deploy.outputs import migration
from robustsurg_deploy.outputs.report_files import read_summary
from robustsurg_deploy.runtime.segmenter import Segmenter
from robustsurg_deploy.support.errors import without_folders
from robustsurg_deploy.support.files import sha256_of
from robustsurg_deploy.support.stopping import Stop
from robustsurg_deploy.support.text import printable
from robustsurg_deploy.video.reading.sources import open_source


@dataclass(frozen=True)
class ModelChoice:
    model: str
    backend: str = "auto"
    framing: bool | None = None
    threads: int | None = None
    views: bool = True


@dataclass(frozen=True)
class Batch:
    """All that a worker needs, besides the recording. `folders` holds one folder an output."""

    choice: ModelChoice
    folders: Outputs
    settings: Settings
    mask_videos: bool = False  # one file of masks a recording, in place of a folder

    @property
    def root(self) -> Path:
        root = self.folders.overlay or self.folders.report or self.folders.masks
        assert root is not None
        return root

    def outputs_for(self, name: str) -> Outputs:
        overlay, masks, report, overwrite, *_ = astuple(self.folders)
        return Outputs(
            overlay and overlay / f"{name}_overlay.mp4",
            masks and masks / (f"{name}_masks.mkv" if self.mask_videos else name),
            report and report / name,
            overwrite,
        )


@functools.lru_cache(maxsize=1)
def load_once(choice: ModelChoice) -> tuple[Segmenter, str]:
    """This process's model, and its hash."""
    segmenter = Segmenter(*astuple(choice))
    return segmenter, sha256_of(segmenter.model_path)


def process_recording(recording: Path, batch: Batch) -> Row:
    """Never raises for a fault of one recording; Ctrl-C does pass through."""
    name = output_name(recording)
    try:
        if any(path.exists() for path in batch.outputs_for(literal_name(recording)).paths):
            name = literal_name(recording)
        return _process(recording, name, batch)
    except Exception as error:
        return Row(str(recording), "failed", name=name, note=without_folders(error))


def _process(recording: Path, name: str, batch: Batch) -> Row:
    segmenter, model_hash = load_once(batch.choice)
    outputs = batch.outputs_for(name)
    provenance = provenance_of(
        [recording], model_hash, segmenter.framing, batch.settings, segmenter.views
    )
    destinations = destinations_of(outputs, [recording])
    with locked(destinations):
        notes = migration.finished_notes(batch.folders.paths, name)
        for destination in destinations.values():
            migration.adopt_finished(destination.place, notes, recording, provenance.input)
        due = {
            kind: destination
            for kind, destination in destinations.items()
            if outputs.overwrite or is_due(destination.place, provenance)
        }
        if not due:
            row = _skipped(recording, destinations)
        else:
            span = batch.settings.span
            reading = batch.settings.reading
            job = Job(
                segmenter=segmenter,
                source=open_source(recording, span, cores=segmenter.cores, reading=reading),
                outputs=outputs,
                settings=batch.settings,
                provenance=provenance,
                destinations=due,
                is_in_archive=True,
            )
            for note in notes:  # it is about to become untrue
                note.unlink()
            row = _redone(recording, job)
        if outputs.report and row.status != "partial":
            row = _with_report(row, read_summary(outputs.report))
    return replace(row, name=name, model_sha256=model_hash)


def _with_report(row: Row, summary: dict[str, Any]) -> Row:
    """The report's warnings include those that came only as it was finished."""
    notes = [row.note] if row.note else []
    notes += [each for each in summary.get("warnings", ()) if each not in printable(row.note)]
    seconds = round(summary["end"] - summary["start"], 3)
    return replace(row, seconds=seconds, note="; ".join(notes), summary=_without_maps(summary))


def _without_maps(summary: dict[str, Any]) -> dict[str, Any]:
    """They are large, and an archive holds every row in memory."""
    return summary | {"tip_maps": None}


def _skipped(recording: Path, destinations: Destinations) -> Row:
    first, *_ = destinations.values()
    record = first.place.record()
    assert record is not None
    tally = record.tally
    return Row(
        str(recording),
        "skipped",
        tally.frames,
        tally.unfamiliar,
        tally.length,
        note="; ".join(tally.notes),
        computing_seconds=tally.seconds,
    )


def _redone(recording: Path, job: Job) -> Row:
    report = job.destinations.get("report")
    was_corrected = report and read_summary(report.path).get("corrections")
    stop = Stop()
    outcome = carry_out(job, stop)
    if stop.is_set():
        raise KeyboardInterrupt
    notes = [outcome.partial] if outcome.partial else list(job.source.omissions.notes)
    if kept := sum(len(destination.kept) for destination in job.destinations.values()):
        notes.append(f"files that had changed since their run are kept as *.changed-* ({kept})")
    if was_corrected and not outcome.partial:
        notes.append("its report is new, so check your corrections and apply them again")
    return Row(
        str(recording),
        "partial" if outcome.partial else "done",
        outcome.frames,
        outcome.unfamiliar,
        outcome.length,
        note="; ".join(notes),
        computing_seconds=round(outcome.seconds, 1),
        summary=_without_maps(outcome.report.summary) if outcome.report else {},
    )
