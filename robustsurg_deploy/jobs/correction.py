"""Apply a file of corrections to one report, or to an archive's, and to its `summary.csv`."""

import contextlib
import csv
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path
from typing import Any, NamedTuple
from unicodedata import normalize

from robustsurg_deploy.analysis.corrections import Correction
from robustsurg_deploy.analysis.corrections_file import read_corrections
from robustsurg_deploy.jobs.naming import is_output_name, shortened_stem
from robustsurg_deploy.jobs.summary import SUMMARY_FILE, SummaryTable, report_measures
from robustsurg_deploy.outputs.correcting import CorrectedReport, report_destination
from robustsurg_deploy.outputs.places import REPORT, Place
from robustsurg_deploy.outputs.records import State
from robustsurg_deploy.outputs.report_files import read_summary
from robustsurg_deploy.support.errors import InputError, OutputError
from robustsurg_deploy.support.files import as_cell


class Corrected(NamedTuple):
    reports: list[Path]
    kept: list[Path]  # copies of files that had been edited
    summary: Path | None  # the archive's table, if it was brought up to date
    new_kinds: list[str]  # names that the model lacks


def apply_corrections(file: Path, folder: Path, overwrite: bool) -> Corrected:
    """Every report is locked and checked before any is changed."""
    wanted = _by_report(file, folder)
    with contextlib.ExitStack() as locks:
        destinations = [locks.enter_context(report_destination(each)) for each in wanted]
        checked = [CorrectedReport(each, wanted[each.path]) for each in destinations]
        if not overwrite:
            for report, corrections in wanted.items():
                _refuse_undoing(report, corrections, file)
        summary = _summary_listing(wanted, checked[0].overlay_folders)
        table = summary and locks.enter_context(SummaryTable(summary, [], overwrite=False))
        new_kinds = {kind for each in checked for kind in each.write().new_kinds}
        if summary and table:
            _bring_up_to_date(table, summary, next(iter(wanted)).resolve().parent)
    kept = [copy for each in destinations for copy in each.kept]
    return Corrected(list(wanted), kept, summary, sorted(new_kinds))


def _by_report(file: Path, folder: Path) -> dict[Path, list[Correction]]:
    corrections = read_corrections(file)
    if _is_report(folder):
        ours = {"", *_names_of(folder)}
        if others := [name for name in corrections if not _spellings(name) & ours]:
            raise InputError(
                f"{file}: '{others[0]}' is not the recording of {folder}, or not known to be; "
                "give the report's tag, or leave the cell empty"
            )
        return {folder: [each for rows in corrections.values() for each in rows]}
    reports = {each: _names_of(each) for each in sorted(folder.glob("*")) if _is_report(each)}
    if not reports:
        raise OutputError(folder, "holds no report")
    if "" in corrections or not corrections:
        raise InputError(f"{file}: for an archive, each row needs a name under 'recording'")
    wanted = defaultdict[Path, list[Correction]](list)
    for name, rows in corrections.items():
        matches = [report for report in reports if _spellings(name) & reports[report]]
        if len(matches) != 1:
            count = len(matches) or "no"
            advice = "give the name of the report's folder"
            raise InputError(f"{file}: {folder} has {count} reports of '{name}'; {advice}")
        wanted[matches[0]] += rows
    return wanted


def _is_report(folder: Path) -> bool:
    return bool(Place(folder, REPORT).files())


def _names_of(report: Path) -> set[str]:
    """Its folder's name, tag and title. In an archive, the folder has its recording's stem."""
    folder = report.resolve().name
    summary = read_summary(report)
    names = [folder, summary.get("input", ""), summary.get("title", "")]
    if is_output_name(folder):
        names.append(f"{folder.rpartition('-')[0]}.*")
    return {_composed(str(each)) for each in (*names, *map(as_cell, names))}


def _spellings(name: str) -> set[str]:
    """As it is, and as a file's name."""
    return {_composed(name), _composed(f"{shortened_stem(Path(name))}.*")}


def _composed(name: str) -> str:
    """macOS spells an accented letter in a file's name as two."""
    return normalize("NFC", name)


def _refuse_undoing(report: Path, corrections: list[Correction], file: Path) -> None:
    earlier = {each["track"] for each in read_summary(report).get("corrections", ())}
    if left_out := earlier - {each.track for each in corrections}:
        tracks = ", ".join(map(str, sorted(left_out)))
        raise InputError(
            f"{report}: has corrections that {file.name} lacks (track {tracks}); "
            "add them to it, or pass --overwrite to undo them"
        )


def _summary_listing(reports: Collection[Path], overlay_folders: list[Path]) -> Path | None:
    """The archive's table, which lies among its overlays or else above its reports."""
    names = {as_cell(report.resolve().name) for report in reports}
    for folder in *overlay_folders, next(iter(reports)).resolve().parent:
        place = Place(folder / SUMMARY_FILE)
        record = place.record()
        is_whole = record and record.state is State.FINISHED and place.matches(record)
        if is_whole and any(row["name"] in names for row in _rows_of(place.path)):
            return place.path
    return None


def _bring_up_to_date(table: SummaryTable, path: Path, folder_of_reports: Path) -> None:
    """Every row is taken again, since a new kind gives each of them more columns."""
    rows = _rows_of(path)
    reports = {as_cell(each.name): each for each in folder_of_reports.iterdir()}
    summaries = [
        read_summary(reports[row["name"]])
        if row["name"] in reports and row.get("model_sha256")
        else {}
        for row in rows
    ]
    columns = list(rows[0])
    for summary in summaries:
        columns += [key for key in report_measures(summary, ()) if key not in columns]
    measures = (report_measures(summary, columns) for summary in summaries)
    table.replace_with([row | cells for row, cells in zip(rows, measures, strict=True)], columns)


def _rows_of(summary: Path) -> list[dict[str, Any]]:
    """Numbers are read as such, or a negative one would be written back as text."""
    with summary.open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    return [{key: float(c) if c[:1] == "-" else c for key, c in row.items()} for row in rows]
