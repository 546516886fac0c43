"""The public way to read reports into pandas."""

import logging
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from robustsurg_deploy.studies.stored_reports import find_reports
from robustsurg_deploy.support.errors import InputError, require_extra, without_folders

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Reports:
    """Every table has the column `recording`, to join them by."""

    recordings: "pd.DataFrame"
    frames: "pd.DataFrame"
    instruments: "pd.DataFrame"
    events: "pd.DataFrame"
    tracks: "pd.DataFrame"

    def __repr__(self) -> str:
        sizes = (f"{name}: {len(table)} rows" for name, table in vars(self).items())
        return f"Reports({', '.join(sizes)})"

    def with_cases(self, sheet: str | Path) -> "pd.DataFrame":
        """`recordings`, with each one's `patient` and `group` from a case sheet, in its order."""
        from robustsurg_deploy.studies.cases import with_cases

        return with_cases(self.recordings, Path(sheet))


def read_reports(folder: str | Path, *, partial: bool = False) -> Reports:
    """The tables of one report, or of all below a folder.

    A report that is not finished has only its row in `recordings`, without numbers. With
    `partial`, the other tables also get the rows that a partial one wrote.
    """
    require_extra("pandas", "read_reports")
    from robustsurg_deploy.studies.recordings import named, recordings_table
    from robustsurg_deploy.studies.report_tables import COLUMNS, joined, tables_of

    root = Path(folder)
    reports = named(find_reports(root), root)
    parts = defaultdict[str, dict[str, "pd.DataFrame"]](dict)
    for recording, report in reports.items():
        if report.status == "finished" or (partial and report.status == "partial"):
            try:
                for name, table in tables_of(report).items():
                    parts[name][recording] = table
            except (InputError, OSError) as error:
                reports[recording] = replace(report, status="damaged", note=without_folders(error))
    if unfinished := [name for name, each in reports.items() if each.status != "finished"]:
        log.warning(
            "%d of %d recordings have no whole report, such as '%s' (%s); see recordings.status",
            *(len(unfinished), len(reports), unfinished[0], reports[unfinished[0]].note),
        )
    tables = {name: joined(name, parts.pop(name, {})) for name in COLUMNS}
    return Reports(recordings_table(reports, root), **tables)
