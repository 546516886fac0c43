"""How `segment` shows the progress and the outcome of one input, or of many."""

import re
from collections.abc import Sequence
from dataclasses import astuple, replace
from pathlib import Path

from robustsurg_deploy.console import print_table, progress_bar, say
from robustsurg_deploy.drawing.overlay import shown_class_ids
from robustsurg_deploy.errors import InputError, RobustSurgError, require_extra
from robustsurg_deploy.files import IMAGE_SUFFIXES
from robustsurg_deploy.jobs import archive
from robustsurg_deploy.jobs.archive import Batch
from robustsurg_deploy.jobs.job import Outputs, run_job
from robustsurg_deploy.runtime.segmenter import Segmenter
from robustsurg_deploy.video.frame import Source, title_of
from robustsurg_deploy.video.phantom import LABEL
from robustsurg_deploy.video.writer import CONTAINERS
from robustsurg_deploy.weights import BUNDLED


def _default_overlay(source: Source) -> Path:
    if source.path is None:
        stem = "demo" if source.name == LABEL else re.sub(r"\W+", "_", source.name).strip("_")
        return Path(f"{stem}_overlay.mp4")
    path = source.path.absolute()
    return Path(f"{path.stem}_overlay{'.png' if path.suffix.lower() in IMAGE_SUFFIXES else '.mp4'}")


def run_one(source: Source, batch: Batch) -> None:
    outputs = batch.folders
    if not (outputs.overlay or outputs.masks or outputs.report):
        outputs = replace(outputs, overlay=_default_overlay(source))
    segmenter = Segmenter(*astuple(batch.choice))
    with progress_bar(title_of(source), "frames", source.frame_count) as advance:
        outcome = run_job(segmenter, source, outputs, batch.settings, lambda result: advance(1))
    dropped = f", {outcome.dropped} dropped" if source.is_live else ""
    rate = outcome.frames / outcome.seconds
    say(f"{outcome.frames} frames{dropped}, {rate:.1f} a second, with {segmenter.backend}")
    if outcome.unfamiliar:
        say(
            f"warning: {outcome.unfamiliar} frames are unlike the training data; do not trust those"
        )
    say(f"Wrote {'partial ' * bool(outcome.partial)}{', '.join(map(str, outcome.paths))}")
    if outcome.stopped_by:
        raise outcome.stopped_by


def run_many(inputs: Sequence[str], batch: Batch, ray_address: str | None) -> None:
    overlay, masks, report, overwrite = astuple(batch.folders)
    if overlay and overlay.suffix.lower() in CONTAINERS:
        raise InputError(f"{overlay}: with several inputs or --ray, -o names a folder")
    overlay = overlay or (None if masks or report else Path("overlays"))
    # Absolute paths, since workers on a cluster start elsewhere.
    overlay, masks, report = (path and path.resolve() for path in (overlay, masks, report))
    model = batch.choice.model
    choice = replace(batch.choice, model=model if model in BUNDLED else str(Path(model).resolve()))
    batch = Batch(choice, Outputs(overlay, masks, report, overwrite), batch.settings)
    recordings = archive.list_recordings(inputs)
    # Faults of the model or the settings would fail every file, so they stop the run here.
    checked = replace(choice, backend="auto") if ray_address else choice
    shown_class_ids(archive.load_once(checked)[0].description, batch.settings.style.classes)
    if ray_address:
        require_extra("cluster", "--ray")
        from robustsurg_deploy.jobs.cluster import process_on_cluster

        finishing = process_on_cluster(recordings, batch, ray_address)
    else:
        finishing = (archive.process_recording(recording, batch) for recording in recordings)
    rows = []
    with progress_bar("archive", "files", len(recordings)) as advance:
        advance(0)
        for row in finishing:
            rows.append(row)
            archive.write_summary(batch.root / "summary.csv", rows)
            advance(1)
    header = ["input", "status", "frames", "unfamiliar", "seconds", "outputs", "note"]
    print_table(str(batch.root / "summary.csv"), header, map(astuple, rows))
    if unfinished := sum(row.status in ("failed", "partial") for row in rows):
        raise RobustSurgError(f"{unfinished} of {len(rows)} recordings are not finished")
