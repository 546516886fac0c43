"""Read corrections from a CSV file that a person typed."""

import re
from collections import defaultdict
from pathlib import Path

from robustsurg_deploy.analysis.corrections import Correction
from robustsurg_deploy.description.vocabulary import plain
from robustsurg_deploy.support.errors import InputError
from robustsurg_deploy.support.sheets import NOT_UTF8, Row, read_sheet
from robustsurg_deploy.support.text import printable

HEADER = ("track", "action", "to")
MAX_NAME = 40


def read_corrections(path: Path) -> dict[str, list[Correction]]:
    """By the `recording` column, which is "" where there is none. Other columns are ignored."""
    corrections = defaultdict(list)
    for line, row in read_sheet(path, plain, HEADER, optional=("to", "recording")):
        try:
            corrections[row.get("recording", "")].append(correction_of(row))
        except InputError as error:
            raise InputError(f"{path}: line {line}: {error}") from None
    return dict(corrections)


def correction_of(row: Row) -> Correction:
    if NOT_UTF8 in row.get("recording", "") + row.get("to", ""):
        raise InputError("a name is not in UTF-8; save the file as CSV UTF-8")
    track = _number(row.get("track", ""), "track")
    action = row.get("action", "")
    to = row.get("to", "")
    match plain(action):
        case "rename":
            return Correction(track, "rename", _name(to))
        case "merge":
            return Correction(track, "merge", _number(to, "to"))
        case "drop" if to:
            raise InputError(f"drop takes nothing under 'to', but there is '{to}'")
        case "drop":
            return Correction(track, "drop")
    raise InputError(f"the action '{action}' is not rename, merge or drop")


def _number(cell: str, column: str) -> int:
    """A spreadsheet may write 3 as 3.0 or 3,00."""
    if match := re.fullmatch(r"#?(\d{1,9})([.,]0{1,2})?", cell):
        return int(match[1])
    raise InputError(f"expected one track's number under '{column}', not '{cell}'")


def _name(cell: str) -> str:
    name = " ".join(cell.split())
    if not any(map(str.isalpha, name)) or len(name) > MAX_NAME or printable(name) != name:
        raise InputError(f"expected a name of up to {MAX_NAME} letters under 'to', not '{cell}'")
    return name
