"""An archive's table, with a row for each recording."""

import contextlib
import csv
from collections.abc import Sequence
from dataclasses import astuple, dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Literal, Self

from robustsurg_deploy.description.vocabulary import KINDS, UNKNOWN_KIND
from robustsurg_deploy.jobs.outcome import INTERRUPTED
from robustsurg_deploy.outputs.destinations import Destination
from robustsurg_deploy.outputs.migration import adopt_summary
from robustsurg_deploy.outputs.records import Tally
from robustsurg_deploy.support.errors import without_folders
from robustsurg_deploy.support.files import as_cell
from robustsurg_deploy.video.reading.image_source import FOLDER_NAME

TOTALS = ("seconds_with_instruments", "seconds_with_two_instruments")
SUMMED = ("entries", "path_length")
FOR_EACH_KIND = ("seconds_in_view", "path_length")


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

    def without_folders(self) -> "Row":
        path = Path(self.input)
        is_file = path.is_file() or (path.suffix and not path.exists())
        shown = path.name if is_file else FOLDER_NAME
        return replace(self, input=shown, note=self.note.replace(self.input, shown))


def measure_columns(instrument_names: Sequence[str]) -> list[str]:
    kinds = dict.fromkeys([*KINDS, UNKNOWN_KIND, *instrument_names])
    return [*TOTALS, *SUMMED, *(f"{kind}_{key}" for kind in kinds for key in FOR_EACH_KIND)]


def main_measures(summary: dict[str, Any]) -> dict[str, float]:
    """From a report's summary. A kind that never appears has none."""
    if "instruments" not in summary:  # release 0.1.0 measured none
        return {}
    kinds = summary["instruments"]
    measures = {key: summary[key] for key in TOTALS}
    for key in SUMMED:
        measures[key] = round(sum(each[key] for each in kinds.values()), 4)
    for kind, each in kinds.items():
        measures |= {f"{kind}_{key}": each[key] for key in FOR_EACH_KIND}
    return measures


class SummaryTable:
    """Enter it to lock it. Each row reaches the disk as it is added, and leaving finishes it."""

    def __init__(self, path: Path, measures: Sequence[str], overwrite: bool) -> None:
        self._destination = Destination(path, overwrite=overwrite)
        self._measures = measures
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
        if not self._has_begun:
            self._destination.begin(None)
            self._has_begun = True
            columns = [column.name for column in fields(Row)[:-1]]
            self._append([*columns, *self._measures])
        absent = 0 if row.measures else None
        self._append([*row.cells(), *(row.measures.get(key, absent) for key in self._measures)])

    def _append(self, cells: Sequence[object]) -> None:
        self._destination.require_in_place()
        with self._destination.working.open("a", encoding="utf-8", newline="") as file:
            csv.writer(file).writerow(map(as_cell, cells))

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
