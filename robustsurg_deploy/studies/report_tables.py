"""A report's CSV files in pandas. Each column's type is stated, so that none is guessed."""

import io
from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from robustsurg_deploy.analysis.tables import EVENT_COLUMNS, INSTRUMENT_COLUMNS, TRACK_COLUMNS
from robustsurg_deploy.studies.stored_reports import StoredReport
from robustsurg_deploy.support.errors import InputError, reading
from robustsurg_deploy.support.files import from_cell

COLUMNS = {
    "frames": ("index", "time", "familiar", "usable", "view", "confidence"),  # and the classes
    "instruments": INSTRUMENT_COLUMNS,
    "events": EVENT_COLUMNS,
    "tracks": TRACK_COLUMNS,
}
TYPES = {  # the others are floats
    **dict.fromkeys(["recording", "view", "name", "event"], "string"),
    **dict.fromkeys(["index", "track", "top", "left", "bottom", "right"], "int64"),
    **dict.fromkeys(["familiar", "usable", "corrected"], "boolean"),
    "entries": "Int64",
}


def tables_of(report: StoredReport) -> dict[str, pd.DataFrame]:
    """Those that it has. Raises if a finished report's are cut short or cannot be read."""
    is_whole = report.status == "finished"
    paths = {name: report.folder / f"{name}.csv" for name in COLUMNS}
    tables = {name: _read(path, is_whole) for name, path in paths.items() if path.exists()}
    if is_whole and len(tables["frames"]) != report.summary["frames"]:
        count = f"{len(tables['frames'])} of its {report.summary['frames']} rows"
        raise InputError(f"frames.csv: has {count}")
    return tables


def _read(path: Path, is_whole: bool) -> pd.DataFrame:
    lines, _, unfinished = path.read_bytes().rpartition(b"\n")
    if is_whole and (unfinished or not lines):
        raise InputError(f"{path.name}: is cut short")
    if not lines:
        return _empty(COLUMNS[path.stem])
    with reading(Path(path.name), "a report's table"):
        header = pd.read_csv(io.BytesIO(lines), nrows=0).columns
        if header[0] != COLUMNS[path.stem][0]:
            raise ValueError("its header is not as it was written")
        table = pd.read_csv(
            io.BytesIO(lines), dtype=_types(header), keep_default_na=False, na_values=[""]
        )
    if "name" in table:
        names = {name: from_cell(name) for name in table["name"].dropna().unique()}
        table["name"] = table["name"].map(names).astype("string")
    return table.rename(columns=from_cell)


def joined(name: str, by_recording: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """One table under another. A column that an earlier release or another model lacks is null."""
    tables = [each.assign(recording=key) for key, each in by_recording.items() if len(each)]
    table = pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()
    columns = list(dict.fromkeys(["recording", *COLUMNS[name], *table.columns]))
    return table.reindex(columns=columns).astype(_types(columns))


def _empty(columns: Sequence[str]) -> pd.DataFrame:
    return pd.DataFrame(columns=columns).astype(_types(columns))


def _types(columns: Sequence[str]) -> dict[str, str]:
    return {column: TYPES.get(column, "float64") for column in columns}
