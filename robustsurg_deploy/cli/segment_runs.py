"""How `segment` shows the progress and the outcome of one input, or of many."""

import re
from collections.abc import Sequence
from dataclasses import astuple, replace
from pathlib import Path

import psutil

from robustsurg_deploy.drawing.overlay import Overlay
from robustsurg_deploy.jobs import archive
from robustsurg_deploy.jobs.archive import Batch, Row
from robustsurg_deploy.jobs.job import Outputs, run_job
from robustsurg_deploy.jobs.outcome import Ending
from robustsurg_deploy.jobs.recordings import Contents, list_inputs
from robustsurg_deploy.outputs.sinks import is_mask_video
from robustsurg_deploy.runtime.segmenter import Segmenter
from robustsurg_deploy.support.console import print_status, print_table, progress_bar
from robustsurg_deploy.support.cores import Cores
from robustsurg_deploy.support.errors import (
    InputError,
    RobustSurgError,
    SettingError,
    require_extra,
)
from robustsurg_deploy.support.pictures import IMAGE_SUFFIXES, count_pages
from robustsurg_deploy.support.stopping import Stop
from robustsurg_deploy.video.phantom import LABEL
from robustsurg_deploy.video.reading.feeds import Patience
from robustsurg_deploy.video.reading.sources import open_source
from robustsurg_deploy.video.source import Source
from robustsurg_deploy.video.writing.writer import CONTAINERS
from robustsurg_deploy.weights import BUNDLED

DEFAULT_FOLDER = Path("overlays")


def _default_overlay(source: Source) -> Path:
    if source.path is None:
        stem = "demo" if source.name == LABEL else re.sub(r"\W+", "_", source.name).strip("_")
        return Path(f"{stem}_overlay.mp4")
    path = source.path.absolute()
    is_still = path.suffix.lower() in IMAGE_SUFFIXES and count_pages(path) == 1
    return Path(f"{path.stem}_overlay{'.png' if is_still else '.mp4'}")


def run_inputs(
    inputs: Sequence[str], batch: Batch, live: bool, patience: Patience, ray_address: str | None
) -> None:
    """One recording goes to the outputs as they are named; several go into them as folders."""
    span = batch.settings.span
    folders = batch.folders
    cores = Cores(batch.choice.threads)
    if len(inputs) == 1 and not ray_address and not Path(inputs[0]).is_dir():
        return run_one(open_source(inputs[0], span, live, patience, cores), batch)
    if any("://" in text for text in inputs):
        raise InputError("a URL cannot be part of a batch; give it as the only input")
    contents = list_inputs(inputs, folders.paths or [DEFAULT_FOLDER])
    names_a_file = bool(folders.overlay and folders.overlay.suffix.lower() in CONTAINERS)
    names_a_file |= bool(folders.masks and is_mask_video(folders.masks))
    first, *others = contents.recordings
    if (
        len(inputs) == 1
        and not (ray_address or others)
        and (first.is_dir() or names_a_file or live or folders.lines)
    ):
        source = open_source(Path(inputs[0]) if first.is_dir() else first, span, live, cores=cores)
        for path, why in contents.left_out.items():
            what = why if path.is_dir() else f"{path.name}: {why}"
            source.omissions.note(f"left out {what}")
        return run_one(source, batch)
    if live:
        raise SettingError("--live takes one input")
    run_many(contents, batch, ray_address)


def run_one(source: Source, batch: Batch) -> None:
    outputs = batch.folders
    if not (outputs.paths or outputs.url):
        outputs = replace(outputs, overlay=_default_overlay(source))
    segmenter = Segmenter(*astuple(batch.choice))
    stop = Stop()
    with progress_bar(source.name, "frames", source.frame_count) as advance:
        outcome = run_job(segmenter, source, outputs, batch.settings, lambda _: advance(1), stop)
    if outcome.ending is Ending.INTERRUPTED and not outcome.frames:
        raise KeyboardInterrupt
    dropped = f", {outcome.dropped} dropped" if source.is_live else ""
    rate = outcome.frames / outcome.seconds
    print_status(f"{outcome.frames} frames{dropped}, {rate:.1f} a second, with {segmenter.backend}")
    waited = outcome.first_frame_at - psutil.Process().create_time()
    print_status(f"First frame after {waited:.1f} s; {outcome.codecs}")
    if outcome.unfamiliar:
        print_status(
            f"warning: {outcome.unfamiliar} frames are unlike the training data; do not trust those"
        )
    if outcome.paths:
        verb = "Wrote partial" if outcome.partial else "Wrote"
        print_status(f"{verb} {', '.join(map(str, outcome.paths))}")
    if outcome.error:
        raise outcome.error
    # A signal may also come while finished outputs are closed.
    if outcome.ending is Ending.INTERRUPTED or (stop.is_set() and not source.is_live):
        raise KeyboardInterrupt


def run_many(contents: Contents, batch: Batch, ray_address: str | None) -> None:
    overlay, masks, report, overwrite, lines, url = astuple(batch.folders)
    if lines or url:
        raise SettingError("--jsonl and -o URL take one input")
    if overlay and overlay.suffix.lower() in CONTAINERS:
        raise InputError(f"{overlay}: with several inputs or --ray, -o names a folder")
    if not (overlay or masks or report):
        overlay = DEFAULT_FOLDER
    mask_videos = masks is not None and is_mask_video(masks)
    if mask_videos:
        masks = masks.with_suffix("")
    # Absolute paths, since workers on a cluster start elsewhere.
    overlay, masks, report = (path.resolve() if path else None for path in (overlay, masks, report))
    model = batch.choice.model
    choice = replace(batch.choice, model=model if model in BUNDLED else str(Path(model).resolve()))
    batch = Batch(choice, Outputs(overlay, masks, report, overwrite), batch.settings, mask_videos)
    recordings = contents.recordings
    # Faults of the model or the settings would fail every file, so they stop the run here.
    checked = replace(choice, backend="auto") if ray_address else choice
    Overlay(archive.load_once(checked)[0].description, batch.settings.style)
    if ray_address:
        require_extra("cluster", "--ray")
        from robustsurg_deploy.jobs.cluster import process_on_cluster

        finishing = process_on_cluster(recordings, batch, ray_address)
    else:
        finishing = (archive.process_recording(recording, batch) for recording in recordings)
    rows = list[Row]()
    left_out = [Row(str(path), "left out", note=why) for path, why in contents.left_out.items()]
    with progress_bar("archive", "files", len(recordings)) as advance:
        advance(0)
        for row in finishing:
            rows.append(row)
            archive.write_summary(batch.root / "summary.csv", rows + left_out)
            advance(1)
    header = ["input", "status", "frames", "unfamiliar", "seconds", "outputs", "note"]
    print_table(str(batch.root / "summary.csv"), header, map(Row.cells, rows + left_out))
    if unfinished := sum(row.status in ("failed", "partial") for row in rows):
        raise RobustSurgError(f"{unfinished} of {len(rows)} recordings are not finished")
