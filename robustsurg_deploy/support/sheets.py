"""Read a CSV file that a person typed, or a spreadsheet saved."""

import csv
import io
from collections.abc import Callable, Sequence
from pathlib import Path

from robustsurg_deploy.support.documents import MAX_TEXT_BYTES, read_bytes
from robustsurg_deploy.support.errors import InputError

SEPARATORS = ",;\t"
NOT_UTF8 = "\ufffd"  # stands for such bytes, which do no harm in a column that nobody reads
Row = dict[str, str]


def read_sheet(
    path: Path, spelling: Callable[[str], str], header: Sequence[str], optional: Sequence[str] = ()
) -> list[tuple[int, Row]]:
    """The rows below the header that are not empty, with their lines' numbers.

    The header is the first row that has the columns of `header`, in their `spelling`, but for
    any that are `optional`.
    """
    text = read_bytes(path, MAX_TEXT_BYTES).decode("utf-8-sig", "replace")
    text += "\n\n\n"  # an open quote swallows these rows too
    for separator in SEPARATORS:
        lines = io.StringIO(text, newline=None)
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        try:
            table = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
        except csv.Error:
            continue
        for place, (line, cells) in enumerate(table, start=1):
            names = [spelling(cell) for cell in cells]
            if {*header} <= {*names, *optional}:
                if any(names.count(name) > 1 for name in (*header, *optional)):
                    raise InputError(f"{path}: line {line}: a column is named twice")
                if table[-1][1]:
                    raise InputError(f"{path}: line {table[-2][0] + 1}: a quote is never closed")
                below = ((at, row) for at, row in table[place:] if any(row) and row != cells)
                return [(at, dict(zip(names, row, strict=False))) for at, row in below]
    wanted = ",".join(header)
    raise InputError(f"{path}: has no header '{wanted}'; save it as CSV in UTF-8, with that row")
