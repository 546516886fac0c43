"""The table with a row for each recording."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path, PureWindowsPath
from typing import Any
from unicodedata import normalize

import pandas as pd

from robustsurg_deploy.jobs.naming import is_output_name
from robustsurg_deploy.jobs.summary import measure_columns, report_measures
from robustsurg_deploy.studies.stored_reports import StoredReport
from robustsurg_deploy.support.text import printable

TEXTS = (
    *("recording", "status", "note", "folder", "file", "tag", "title"),
    *("software", "model", "model_sha256", "backend", "settings"),
)
COUNTS = ("frames", "unfamiliar_frames", "usable_frames", "dropped_frames", "lost_frames")
TIMES = ("start", "end", "seconds", "usable_seconds")


def named(reports: Sequence[StoredReport], root: Path) -> dict[str, StoredReport]:
    """Each by its recording's stem or, where two share one, by its folder."""
    stems = [stem_of(_folder_name(each, root)) for each in reports]
    folders = [_folder_name(each, root) for each in reports]
    uses = Counter(name for pair in zip(stems, folders, strict=True) for name in {*pair})
    return {
        stem if uses[stem] == 1 else folder: report
        for stem, folder, report in zip(stems, folders, reports, strict=True)
    }


def stem_of(folder: str) -> str:
    name = folder.rpartition("/")[2]
    return name.rpartition("-")[0] if is_output_name(name) else name


def _folder_name(report: StoredReport, root: Path) -> str:
    """With an accented letter as it is typed: macOS spells one as two."""
    below = report.folder.relative_to(root)
    return normalize("NFC", printable(below.as_posix() if below.parts else root.resolve().name))


def recordings_table(reports: Mapping[str, StoredReport], root: Path) -> pd.DataFrame:
    summaries = (each.summary for each in reports.values() if each.status == "finished")
    kinds = sorted({kind for summary in summaries for kind in summary.get("instruments", ())})
    measures = measure_columns(kinds)
    rows = [
        {"recording": name, "folder": _folder_name(report, root)} | _row(report, measures)
        for name, report in reports.items()
    ]
    columns = list(dict.fromkeys([*TEXTS, *COUNTS, *TIMES, *measures]))
    return pd.DataFrame(rows, columns=columns).astype({key: _type(key) for key in columns})


def _row(report: StoredReport, measures: Sequence[str]) -> dict[str, Any]:
    """Only a finished report has numbers, since a part's would pass for the whole's."""
    summary = report.summary
    model = summary.get("model", {})
    has_tag = "title" in summary  # until then, `input` was the file's name
    file = report.file or (None if has_tag else summary.get("input"))
    row = {
        "status": report.status,
        "note": report.note or "; ".join(summary.get("warnings", ())) or None,
        "file": file and normalize("NFC", PureWindowsPath(file).name),  # it splits at either slash
        "tag": summary["input"] if has_tag else None,
        "model": model.get("name"),
        "model_sha256": model.get("sha256"),
        "settings": json.dumps(summary["settings"], sort_keys=True) if model else None,
    }
    row |= {key: summary.get(key) for key in ("title", "software", "backend")}
    if report.status != "finished":
        return row
    row |= {key: summary.get(key) for key in (*COUNTS, *TIMES)}
    row["seconds"] = round(summary["end"] - summary["start"], 3)
    return row | report_measures(summary, measures)


def _type(column: str) -> str:
    if column in TEXTS:
        return "string"
    is_count = column in (*COUNTS, "corrections") or column.endswith("entries")
    return "Int64" if is_count else "float64"
