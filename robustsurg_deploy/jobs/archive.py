"""Many recordings: each gets its own outputs, and a rerun does only what is left."""

import csv
import functools
import hashlib
import json
import os
from collections.abc import Sequence
from dataclasses import asdict, astuple, dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Literal

from robustsurg_deploy.description.vocabulary import KINDS, UNKNOWN_KIND
from robustsurg_deploy.jobs.job import Outputs, Settings, run_job
from robustsurg_deploy.runtime.segmenter import Segmenter
from robustsurg_deploy.support.errors import InputError, without_folders
from robustsurg_deploy.support.files import as_cell, replacing, sha256_of, write_json
from robustsurg_deploy.support.stopping import Stop
from robustsurg_deploy.video.reading.sources import open_source

RECORD_VERSION = 1


@dataclass(frozen=True)
class Row:
    input: str
    status: Literal["done", "skipped", "partial", "failed", "left out"]
    frames: int = 0
    unfamiliar: int = 0
    seconds: float = 0.0
    name: str = ""  # of its outputs
    note: str = ""
    measures: dict[str, float] = field(default_factory=dict)  # of instruments, from its report

    def cells(self) -> tuple[object, ...]:
        return astuple(self)[:-1]


@dataclass(frozen=True)
class ModelChoice:
    model: str
    backend: str = "auto"
    framing: bool | None = None
    threads: int | None = None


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

    def record_for(self, name: str) -> Path:
        return self.root / "finished" / f"{name}.json"

    def outputs_for(self, name: str) -> Outputs:
        overlay, masks, report, *_ = astuple(self.folders)
        return Outputs(
            overlay and overlay / f"{name}_overlay.mp4",
            masks and masks / (f"{name}_masks.mkv" if self.mask_videos else name),
            report and report / name,
        )


def output_name(recording: Path) -> str:
    """Tagged by the full path, so it depends on no other file in this batch or a later one."""
    stem = "frames" if recording.is_dir() else recording.stem[:60]  # a folder may name a patient
    return f"{stem}-{hashlib.sha256(os.fsencode(recording)).hexdigest()[:8]}"


@functools.lru_cache(maxsize=1)
def load_once(choice: ModelChoice) -> tuple[Segmenter, str]:
    """This process's model, and its hash."""
    segmenter = Segmenter(*astuple(choice))
    return segmenter, sha256_of(segmenter.model_path)


def process_recording(recording: Path, batch: Batch) -> Row:
    """Never raises for a fault of one recording; Ctrl-C does pass through."""
    name = output_name(recording)
    # Release 0.1.0 named a folder's outputs after it, and finished ones keep that name.
    earlier = recording.stem[:60] + name[name.rindex("-") :]
    name = earlier if batch.record_for(earlier).exists() else name
    try:
        return _process(recording, name, batch)
    except Exception as error:
        return Row(str(recording), "failed", name=name, note=without_folders(error))


def _process(recording: Path, name: str, batch: Batch) -> Row:
    segmenter, model_hash = load_once(batch.choice)
    outputs, record_path = batch.outputs_for(name), batch.record_for(name)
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
    source = open_source(recording, batch.settings.span, cores=segmenter.cores)
    record_path.unlink(missing_ok=True)
    outputs, stop = replace(outputs, overwrite=True), Stop()
    outcome = run_job(segmenter, source, outputs, batch.settings, stop=stop)
    if stop.is_set():
        raise KeyboardInterrupt
    counts = outcome.frames, outcome.unfamiliar, round(outcome.seconds, 1)
    measures = _main_measures(outcome.report.summary) if outcome.report else {}
    if outcome.partial:
        return Row(str(recording), "partial", *counts, name, outcome.partial, measures)
    row = Row(str(recording), "done", *counts, name, "; ".join(source.omissions.notes), measures)
    record = {"format_version": RECORD_VERSION, "input": version, "recipe": recipe}
    write_json(record_path, record | {"outputs": sorted(wanted), "row": asdict(row)})
    return row


def _main_measures(summary: dict[str, Any]) -> dict[str, float]:
    kinds = summary["instruments"]
    measures = {
        key: summary[key] for key in ("seconds_with_instruments", "seconds_with_two_instruments")
    }
    for key in "entries", "path_length":
        measures[key] = round(sum(each[key] for each in kinds.values()), 4)
    for kind in dict.fromkeys([*KINDS, UNKNOWN_KIND, *kinds]):
        for key in "seconds_in_view", "path_length":
            measures[f"{kind}_{key}"] = kinds[kind][key] if kind in kinds else 0
    return measures


def _agrees(stored: Any, current: Any) -> bool:
    """Settings that a later release adds do not make earlier work unfinished."""
    if isinstance(stored, dict) and isinstance(current, dict):
        return all(_agrees(value, current.get(key)) for key, value in stored.items())
    return bool(stored == current)


def write_summary(path: Path, rows: Sequence[Row]) -> None:
    with replacing(path) as scratch, scratch.open("w", -1, "utf-8", "replace", newline="") as file:
        writer = csv.writer(file)
        measures = list(dict.fromkeys(key for row in rows for key in row.measures))
        writer.writerow(map(as_cell, [*(column.name for column in fields(Row)[:-1]), *measures]))
        writer.writerows(
            [*map(as_cell, row.cells()), *map(row.measures.get, measures)] for row in rows
        )
