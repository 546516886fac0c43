"""The reports in a folder, and whether each is whole."""

import csv
import io
import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal
from urllib.parse import unquote

from robustsurg_deploy.jobs.summary import SUMMARY_FILE
from robustsurg_deploy.outputs.markers import PARTIAL, line_start, marker_lines
from robustsurg_deploy.outputs.places import REPORT, STAGING_FOLDER, Place
from robustsurg_deploy.outputs.records import State
from robustsurg_deploy.outputs.report import REPORT_VERSION
from robustsurg_deploy.outputs.report_files import RUN_FILE, read_summary
from robustsurg_deploy.support.errors import InputError
from robustsurg_deploy.support.files import from_cell, natural_key, walk

Status = Literal["finished", "partial", "damaged", "failed"]
# Each table, with a key of summary.json that came in the same release.
TABLES = {"frames.csv": "frames", "instruments.csv": "instruments", "events.csv": "instruments"}
TABLES |= {"tracks.csv": "corrections"}


@dataclass(frozen=True)
class StoredReport:
    folder: Path
    status: Status
    note: str = ""  # why it is not finished
    summary: dict[str, Any] = field(default_factory=dict)
    file: str | None = None  # its recording's name, where an archive's table gives that


def find_reports(root: Path) -> list[StoredReport]:
    """At any depth. An archive's table adds the recordings that got no report."""
    if not root.is_dir():
        raise InputError(f"{root}: is not a folder; name the one that --report wrote")
    folders = []
    tables = set()
    for folder, inner, names in walk(root, _refuse_unreadable):
        if _is_report(folder, names):
            folders.append(folder)
            inner[:] = [name for name in inner if name != STAGING_FOLDER]
        elif SUMMARY_FILE in names:
            tables.add((folder / SUMMARY_FILE, folder))
    if not folders:
        raise InputError(f"{root}: holds no report; name the folder that --report wrote")
    for archive, report in {each.parent: each for each in folders if each != root}.items():
        tables |= {(each / SUMMARY_FILE, archive) for each in _overlay_folders(report)}
    rows = _archive_rows(sorted(tables), folders)
    reports = [_stored(each, rows.pop(each, {}).get("input")) for each in folders]
    for folder, row in rows.items():
        note = row["note"] if row["status"] == "failed" else "its report is missing"
        reports.append(StoredReport(folder, "failed", note, file=row["input"]))
    return sorted(reports, key=lambda report: natural_key(report.folder))


def _refuse_unreadable(error: OSError) -> None:
    raise InputError(f"{error.filename}: {error.strerror}")


def _is_report(folder: Path, names: list[str]) -> bool:
    has_record = Place(folder, REPORT).record_file.name in names
    return has_record or "frames.csv" in names or {"summary.json", "report.html"} <= {*names}


def _overlay_folders(report: Path) -> list[Path]:
    """An archive's table lies among its overlays, if it has any."""
    try:
        addresses = json.loads((report / RUN_FILE).read_bytes())["video"]["folders"]
        return [(report / unquote(each)).resolve() for each in addresses]
    except (OSError, ValueError, LookupError, TypeError):
        return []


def _archive_rows(
    tables: list[tuple[Path, Path]], reports: list[Path]
) -> dict[Path, dict[str, str]]:
    """By report's folder. Each table comes with the folder of reports that it may be about."""
    found: dict[Path, dict[str, str]] = {}
    for table, archive in tables:
        rows = {archive / row["name"]: row for row in _rows_of(table) if row["name"]}
        if rows.keys() & reports:
            found |= rows
    return found


def _rows_of(table: Path) -> Iterator[dict[str, str]]:
    columns = "input", "name", "status", "note"
    text = table.read_text("utf-8-sig", "replace") if table.is_file() else ""
    for row in csv.DictReader(io.StringIO(text)):
        if all(row.get(column) is not None for column in columns):
            yield {column: from_cell(row[column]) for column in columns}


def _stored(folder: Path, file: str | None) -> StoredReport:
    place = Place(folder, REPORT)
    summary = read_summary(folder)
    version = summary.get("format_version")
    if isinstance(version, int) and version > REPORT_VERSION:
        raise InputError(f"{folder}: is from a newer release; upgrade robustsurg-deploy")
    if cause := _why_partial(place, summary):
        return StoredReport(folder, "partial", cause, summary, file)
    if cause := _damage(place, summary):
        return StoredReport(folder, "damaged", cause, file=file)
    return StoredReport(folder, "finished", "", summary, file)


def _why_partial(place: Place, summary: dict[str, Any]) -> str | None:
    """Any one sign is enough, since a copy may lack the record or the marker."""
    for line in marker_lines(place):
        if line.startswith((line_start(place), f"{PARTIAL}:")):  # release 0.1.0 named no part
            return line.partition(": ")[2] or "it is marked as partial"
    record = place.record()
    if record and record.state in (State.PARTIAL, State.REPLACING):
        return summary.get("partial") or "its run has not finished"
    if not (place.path / "summary.json").exists() and not (record and record.files):
        return "it has no summary.json, so its run has not finished"
    return summary.get("partial")


def _damage(place: Place, summary: dict[str, Any]) -> str | None:
    if not {"format_version", "frames", "model", "settings"} <= summary.keys():
        return "summary.json is missing or cannot be read"
    record = place.record()
    as_written = record.files if record and record.files else {}
    for name in "summary.json", *(name for name, key in TABLES.items() if key in summary):
        if not (place.path / name).is_file():
            return f"{name} is missing"
        if name in as_written and not as_written[name].matches(place.path / name):
            return f"{name} was changed after its run"
    return None
