"""Many recordings: each gets its own outputs, and a rerun does only what is left."""

import csv
import functools
import hashlib
import json
import os
import re
from collections.abc import Sequence
from dataclasses import asdict, astuple, dataclass, fields, replace
from pathlib import Path
from typing import Any, Literal

from robustsurg_deploy.errors import InputError, one_line
from robustsurg_deploy.files import (
    IMAGE_SUFFIXES,
    as_cell,
    find_files,
    replacing,
    sha256_of,
    write_json,
)
from robustsurg_deploy.jobs.job import Outputs, Settings, run_job
from robustsurg_deploy.runtime.segmenter import Segmenter
from robustsurg_deploy.video.file_source import VIDEO_SUFFIXES
from robustsurg_deploy.video.sources import open_source

RECORD_VERSION = 1
OUR_OVERLAY = re.compile(r".*-[0-9a-f]{8}_overlay(\.partial)?\.mp4")


@dataclass(frozen=True)
class Row:
    input: str
    status: Literal["done", "skipped", "partial", "failed"]
    frames: int = 0
    unfamiliar: int = 0
    seconds: float = 0.0
    name: str = ""  # of its outputs
    note: str = ""


@dataclass(frozen=True)
class ModelChoice:
    model: str
    backend: str = "auto"
    framing: bool | None = None


@dataclass(frozen=True)
class Batch:
    """All that a worker needs, besides the recording. `folders` holds one folder an output."""

    choice: ModelChoice
    folders: Outputs
    settings: Settings

    @property
    def root(self) -> Path:
        root = self.folders.overlay or self.folders.report or self.folders.masks
        assert root is not None
        return root

    def outputs_for(self, name: str) -> Outputs:
        overlay, masks, report, _ = astuple(self.folders)
        return Outputs(
            overlay and overlay / f"{name}_overlay.mp4",
            masks and masks / name,
            report and report / name,
        )


def videos_in(folder: Path) -> list[Path]:
    """The recordings under a folder; none if it is a folder of frames with a stray video."""
    found = find_files(folder, VIDEO_SUFFIXES, recursive=True)
    videos = [path for path in found if not OUR_OVERLAY.fullmatch(path.name)]
    return [] if len(find_files(folder, IMAGE_SUFFIXES)) > 2 * len(videos) else videos


def list_recordings(inputs: Sequence[str]) -> list[Path]:
    if any("://" in text for text in inputs):
        raise InputError("a URL cannot be part of a batch; give it as the only input")
    found = [video for path in map(Path, inputs) for video in videos_in(path) or [path]]
    return list(dict.fromkeys(path.resolve() for path in found))


def output_name(recording: Path) -> str:
    """Tagged by the full path, so it depends on no other file in this batch or a later one."""
    return f"{recording.stem[:60]}-{hashlib.sha256(os.fsencode(recording)).hexdigest()[:8]}"


@functools.lru_cache(maxsize=1)
def load_once(choice: ModelChoice) -> tuple[Segmenter, str]:
    """This process's model, and its hash."""
    segmenter = Segmenter(choice.model, choice.backend, choice.framing)
    return segmenter, sha256_of(segmenter.model_path)


def process_recording(recording: Path, batch: Batch) -> Row:
    """Never raises for a fault of one recording; Ctrl-C does pass through."""
    name = output_name(recording)
    try:
        return _process(recording, name, batch)
    except Exception as error:
        return Row(str(recording), "failed", name=name, note=one_line(error))


def _process(recording: Path, name: str, batch: Batch) -> Row:
    segmenter, model_hash = load_once(batch.choice)
    outputs, record_path = batch.outputs_for(name), batch.root / "finished" / f"{name}.json"
    wanted = {str(path) for path in (outputs.overlay, outputs.masks, outputs.report) if path}
    stat = recording.stat()
    version = {"bytes": stat.st_size, "modified": stat.st_mtime}
    recipe = {"model": model_hash, "framing": segmenter.framing} | asdict(batch.settings)
    recipe = json.loads(json.dumps(recipe))
    if record_path.exists() and not batch.folders.overwrite:
        record = json.loads(record_path.read_bytes())
        if not _agrees(record["recipe"], recipe):
            raise InputError("was finished with another model or settings; pass --overwrite")
        is_whole = wanted <= set(record["outputs"]) and all(Path(path).exists() for path in wanted)
        if is_whole and record["input"] == version:
            return replace(Row(**record["row"]), status="skipped")
    source = open_source(recording, batch.settings.span)
    record_path.unlink(missing_ok=True)
    outcome = run_job(segmenter, source, replace(outputs, overwrite=True), batch.settings)
    if isinstance(outcome.stopped_by, KeyboardInterrupt):
        raise outcome.stopped_by
    counts = outcome.frames, outcome.unfamiliar, round(outcome.seconds, 1)
    if outcome.partial:
        return Row(str(recording), "partial", *counts, name, outcome.partial)
    row = Row(str(recording), "done", *counts, name)
    record = {"format_version": RECORD_VERSION, "input": version, "recipe": recipe}
    write_json(record_path, record | {"outputs": sorted(wanted), "row": asdict(row)})
    return row


def _agrees(stored: Any, current: Any) -> bool:
    """Settings that a later release adds do not make earlier work unfinished."""
    if isinstance(stored, dict) and isinstance(current, dict):
        return all(_agrees(value, current.get(key)) for key, value in stored.items())
    return bool(stored == current)


def write_summary(path: Path, rows: Sequence[Row]) -> None:
    with replacing(path) as scratch, scratch.open("w", -1, "utf-8", "replace", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(field.name for field in fields(Row))
        writer.writerows(map(as_cell, astuple(row)) for row in rows)
