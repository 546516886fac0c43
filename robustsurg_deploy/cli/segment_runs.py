"""How `segment` shows the progress and the outcome of one input, or of many."""

import contextlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import astuple, replace
from pathlib import Path

import psutil

from robustsurg_deploy.drawing.overlay import Overlay
from robustsurg_deploy.jobs import archive
from robustsurg_deploy.jobs.archive import Batch
from robustsurg_deploy.jobs.correction import apply_corrections
from robustsurg_deploy.jobs.job import is_feed, run_job
from robustsurg_deploy.jobs.naming import is_output_name
from robustsurg_deploy.jobs.outcome import Ending
from robustsurg_deploy.jobs.plan import Outputs
from robustsurg_deploy.jobs.recordings import Contents, list_inputs
from robustsurg_deploy.jobs.summary import SUMMARY_FILE, Row, SummaryTable, measure_columns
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


def _open(
    named: str | Path | list[str | Path], batch: Batch, live: bool, patience: Patience | None = None
) -> Source:
    settings = batch.settings
    cores = Cores(batch.choice.threads)
    ca_file = batch.folders.ca_file
    return open_source(named, settings.span, live, patience, cores, settings.reading, ca_file)


def _note_left_out(source: Source, left_out: dict[Path, str]) -> None:
    for path, why in left_out.items():
        what = why if path.is_dir() else f"{path.name}: {why}"
        source.omissions.note(f"left out {what}")


def run_joined(inputs: Sequence[str], batch: Batch, live: bool) -> None:
    """A folder stands for the videos in it."""
    parts: list[str | Path] = []
    left_out: dict[Path, str] = {}
    for text in inputs:
        if not Path(text).is_dir():
            parts.append(text)
            continue
        contents = list_inputs([text], batch.folders.paths)
        if len({path.parent for path in contents.recordings}) > 1:  # they may be several patients'
            raise InputError(f"{text}: has videos in several folders; name the files to join")
        parts += contents.recordings
        left_out |= contents.left_out
    source = _open(parts, batch, live)
    _note_left_out(source, left_out)
    run_one(source, batch)


def run_inputs(
    inputs: Sequence[str], batch: Batch, live: bool, patience: Patience, ray_address: str | None
) -> None:
    """One recording goes to the outputs as they are named; several go into them as folders."""
    folders = batch.folders
    if len(inputs) == 1 and not ray_address and not Path(inputs[0]).is_dir():
        return run_one(_open(inputs[0], batch, live, patience), batch)
    if any("://" in text for text in inputs):
        raise InputError("a URL cannot be part of a batch; give it as the only input")
    contents = list_inputs(inputs, _as_folders(folders).paths)
    names_a_file = bool(folders.overlay and folders.overlay.suffix.lower() in CONTAINERS)
    first, *others = contents.recordings
    if (
        len(inputs) == 1
        and not (ray_address or others)
        and (first.is_dir() or names_a_file or live or folders.lines)
    ):
        source = _open(Path(inputs[0]) if first.is_dir() else first, batch, live)
        _note_left_out(source, contents.left_out)
        return run_one(source, batch)
    if live:
        raise SettingError("--live takes one input")
    run_many(contents, batch, ray_address)


def run_one(source: Source, batch: Batch) -> None:
    outputs = batch.folders
    if outputs.index:
        raise SettingError("--index is for an archive, and this is one recording")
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
        print_status(f"Wrote {', '.join(map(str, outcome.paths))}")
    if outcome.report and source.name != LABEL:
        print_status(f"The report calls this recording {outcome.report.summary['input']}")
    if outcome.partial_paths:
        print_status(f"Wrote partial {', '.join(map(str, outcome.partial_paths))}")
    if outcome.error:
        raise outcome.error
    # A signal may also come while finished outputs are closed.
    if outcome.ending is Ending.INTERRUPTED or (stop.is_set() and not is_feed(source)):
        raise KeyboardInterrupt


def run_corrections(file: Path, report: Path, overwrite: bool) -> None:
    reports, kept, summary, new_kinds = apply_corrections(file, report, overwrite)
    print_status(f"Corrected {', '.join(map(str, [*reports, summary] if summary else reports))}")
    if new_kinds:
        print_status(
            f"New kinds, which are measured apart from the model's: {', '.join(new_kinds)}"
        )
    if kept:
        print_status(f"Files that had been edited are kept as {', '.join(map(str, kept))}")
    if summary is None and any(is_output_name(each.resolve().name) for each in reports):
        print_status(
            f"warning: the archive's {SUMMARY_FILE} is not up to date; run the archive's command "
            "again, which skips what is finished"
        )


def _as_folders(outputs: Outputs) -> Outputs:
    """As an archive takes them. They are absolute, since workers on a cluster start elsewhere."""
    overlay, masks, report, *_ = astuple(outputs)
    if not (overlay or masks or report):
        overlay = DEFAULT_FOLDER
    if masks and is_mask_video(masks):
        masks = masks.with_suffix("")
    overlay, masks, report = (path.resolve() if path else None for path in (overlay, masks, report))
    return replace(outputs, overlay=overlay, masks=masks, report=report)


def _for_workers(batch: Batch) -> Batch:
    outputs = batch.folders
    if outputs.lines or outputs.url:
        raise SettingError("--jsonl and -o URL take one input")
    if outputs.title:
        raise SettingError("--title takes one input; an archive's reports are titled by their tags")
    if outputs.overlay and outputs.overlay.suffix.lower() in CONTAINERS:
        raise InputError(f"{outputs.overlay}: with several inputs or --ray, -o names a folder")
    if outputs.index and outputs.index.suffix.lower() != ".csv":
        raise SettingError(f"{outputs.index}: the index's name must end in .csv")
    model = batch.choice.model
    choice = replace(batch.choice, model=model if model in BUNDLED else str(Path(model).resolve()))
    mask_videos = outputs.masks is not None and is_mask_video(outputs.masks)
    return Batch(choice, _as_folders(outputs), batch.settings, mask_videos)


def _rows(contents: Contents, batch: Batch, ray_address: str | None) -> Iterator[Row]:
    """As the recordings finish, and then what was left out."""
    recordings = contents.recordings
    if ray_address:
        require_extra("cluster", "--ray")
        from robustsurg_deploy.jobs.cluster import process_on_cluster

        finishing = process_on_cluster(recordings, batch, ray_address)
    else:
        finishing = (archive.process_recording(recording, batch) for recording in recordings)
    with progress_bar("archive", "files", len(recordings)) as advance:
        advance(0)
        for row in finishing:
            yield row
            advance(1)
    for path, why in contents.left_out.items():
        yield Row(str(path), "left out", note=why)


def run_many(contents: Contents, batch: Batch, ray_address: str | None) -> None:
    batch = _for_workers(batch)
    outputs = batch.folders
    summary_path = batch.root / SUMMARY_FILE
    if outputs.index and outputs.index.resolve() == summary_path:
        raise InputError(f"{outputs.index}: is given for two outputs")
    # Faults of the model or the settings would fail every file, so they stop the run here.
    checked = replace(batch.choice, backend="auto") if ray_address else batch.choice
    segmenter, _ = archive.load_once(checked)
    Overlay(segmenter.description, batch.settings.style)
    measures = measure_columns(segmenter.instrument_names) if outputs.report else []
    rows = []
    with contextlib.ExitStack() as tables:
        summary = tables.enter_context(SummaryTable(summary_path, measures, outputs.overwrite))
        index = None
        if outputs.index:
            index = tables.enter_context(SummaryTable(outputs.index, measures, outputs.overwrite))
        for row in _rows(contents, batch, ray_address):
            rows.append(row)
            summary.add(row.without_folders())
            if index:
                index.add(row)
        header = ["input", "status", "frames", "unfamiliar", "seconds", "outputs", "note"]
        title = f"{summary_path} has this table, without the folders' names"
        print_table(title, header, map(Row.cells, rows))
    if unfinished := sum(row.status in ("failed", "partial") for row in rows):
        total = len(contents.recordings)
        raise RobustSurgError(f"{unfinished} of {total} recordings are not finished")
