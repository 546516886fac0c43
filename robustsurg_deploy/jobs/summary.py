"""An archive's table, with a row for each recording."""

import contextlib
import csv
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, Self

from robustsurg_deploy.analysis.measures import OF_A_KIND, TOTALS
from robustsurg_deploy.description.vocabulary import KINDS, UNKNOWN_KIND
from robustsurg_deploy.jobs.outcome import INTERRUPTED
from robustsurg_deploy.outputs.destinations import Destination
from robustsurg_deploy.outputs.migration import adopt_summary
from robustsurg_deploy.outputs.records import Tally
from robustsurg_deploy.support.errors import without_folders
from robustsurg_deploy.support.files import as_cell
from robustsurg_deploy.video.reading.image_source import FOLDER_NAME

SUMMARY_FILE = "summary.csv"
FIRST_COLUMNS = ("input", "status", "frames", "unfamiliar", "seconds", "name", "note")
LAST_COLUMNS = ("computing_seconds", "model_sha256")
SUMMED = ("entries", "path_length")
NONE_IF_UNSEEN = ("mean_speed", "idle_share", "smoothness")  # the others are then 0
Cells = Mapping[str, object]


@dataclass(frozen=True)
class Row:
    input: str
    status: Literal["done", "skipped", "partial", "failed", "left out"]
    frames: int = 0
    unfamiliar: int = 0
    seconds: float | None = None  # the recording's length
    name: str = ""  # of its outputs
    note: str = ""
    computing_seconds: float | None = None
    model_sha256: str = ""
    summary: dict[str, Any] = field(default_factory=dict)  # its report's

    def cells(self) -> tuple[object, ...]:
        return tuple(getattr(self, column) for column in FIRST_COLUMNS)

    def without_folders(self) -> "Row":
        path = Path(self.input)
        is_file = path.is_file() or (path.suffix and not path.exists())
        shown = path.name if is_file else FOLDER_NAME
        return replace(self, input=shown, note=self.note.replace(self.input, shown))


def measure_columns(instrument_names: Sequence[str]) -> list[str]:
    """Programs may count on the places of the first ones."""
    kinds = dict.fromkeys([*KINDS, UNKNOWN_KIND, *instrument_names])
    first = (f"{kind}_{key}" for kind in kinds for key in ("seconds_in_view", "path_length"))
    every = (f"{kind}_{key}" for kind in kinds for key in OF_A_KIND)
    others = "usable_seconds", "frames_a_second", "corrections"
    return list(dict.fromkeys([*TOTALS, *SUMMED, *first, *others, *every, "tag"]))


def report_measures(summary: Mapping[str, Any], columns: Iterable[str]) -> dict[str, object]:
    """A report's cells for the kinds that it saw, and for those that the columns are about."""
    if "instruments" not in summary:  # release 0.1.0 measured none
        return {}
    not_measured = summary.get("not_measured", {})
    seen = summary["instruments"]
    cells = {key: summary.get(key) for key in (*TOTALS, "usable_seconds", "frames_a_second")}
    cells["corrections"] = len(summary.get("corrections", ()))
    cells["tag"] = summary["input"] if "title" in summary else None  # release 0.2.0 had none
    for key in SUMMED:
        total = round(sum(each[key] or 0 for each in seen.values()), 4)
        cells[key] = None if key in not_measured else total
    unseen = {key: None if key in (*not_measured, *NONE_IF_UNSEEN) else 0 for key in OF_A_KIND}
    suffix = "_seconds_in_view"
    kinds = (column.removesuffix(suffix) for column in columns if column.endswith(suffix))
    for kind, values in (dict.fromkeys(kinds, unseen) | seen).items():
        cells |= {f"{kind}_{key}": values[key] for key in OF_A_KIND}
    return cells


class SummaryTable:
    """Enter it to lock it. Each row reaches the disk as it is added, and leaving finishes it."""

    def __init__(self, path: Path, measures: Sequence[str], overwrite: bool) -> None:
        self._destination = Destination(path, overwrite=overwrite)
        self._columns = [*FIRST_COLUMNS, *measures, *LAST_COLUMNS]
        self._rows: list[Row] = []
        self._has_begun = False

    def __enter__(self) -> Self:
        with contextlib.ExitStack() as lock:
            place = lock.enter_context(self._destination).place
            adopt_summary(place)
            if place.record() is None:
                self._destination.refuse_existing()
            self._destination.reserve()
            self._lock = lock.pop_all()
        return self

    def add(self, row: Row) -> None:
        self._rows.append(row)
        cells = self._cells(row)
        if self._has_begun and cells.keys() <= {*self._columns}:
            self._write([cells], "a")
        else:  # it is the first, or a person gave one of its tracks a kind that has no columns yet
            self._columns = list(dict.fromkeys([*self._columns, *cells]))
            self.replace_with([self._cells(each) for each in self._rows], self._columns)

    def _cells(self, row: Row) -> Cells:
        own = {column: getattr(row, column) for column in (*FIRST_COLUMNS, *LAST_COLUMNS)}
        return own | report_measures(row.summary, self._columns)

    def replace_with(self, rows: Sequence[Cells], columns: Sequence[str]) -> None:
        if not self._has_begun:
            self._destination.begin(None)
            self._has_begun = True
        self._columns = list(columns)
        self._write([{column: column for column in columns}, *rows], "w")

    def _write(self, rows: Sequence[Cells], mode: str) -> None:
        self._destination.require_in_place()
        with self._destination.working.open(mode, encoding="utf-8", newline="") as file:
            for row in rows:
                csv.writer(file).writerow(as_cell(row.get(column)) for column in self._columns)

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        with self._lock:
            if self._has_begun and error:
                is_interrupt = isinstance(error, KeyboardInterrupt)
                self._destination.abandon(INTERRUPTED if is_interrupt else without_folders(error))
            elif self._has_begun:
                self._complete()

    def _complete(self) -> None:
        try:
            self._destination.complete(Tally())
        except OSError as error:
            fault = self._destination.explain(error)
            self._destination.abandon(without_folders(fault))
            raise fault from None
