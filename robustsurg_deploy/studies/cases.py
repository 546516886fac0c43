"""Join a case sheet to the recordings. Whatever has no partner, or could have two, is refused."""

import re
from collections import defaultdict
from pathlib import Path, PureWindowsPath
from unicodedata import normalize

import pandas as pd

from robustsurg_deploy.description.vocabulary import plain
from robustsurg_deploy.jobs.naming import STEM_LIMIT
from robustsurg_deploy.studies.recordings import stem_of
from robustsurg_deploy.support.errors import InputError
from robustsurg_deploy.support.files import from_cell
from robustsurg_deploy.support.sheets import NOT_UTF8, Row, read_sheet
from robustsurg_deploy.support.text import printable
from robustsurg_deploy.video.reading.file_source import VIDEO_SUFFIXES

COLUMNS = ("recording", "patient", "group")
# What spreadsheets and statistics programs write for a missing value, or in place of a long number.
NO_VALUE = re.compile(
    r"[-\u2013\u2014?]+|#?n/?a|nan|null|#[a-z/0]+[!?]|#+|\d([.,]\d+)?e\+\d+", re.I
)
STRAY_MARKS = ".,;:*?!'"
SPARE_ZEROS = re.compile(r"(?<![\d.,])0+(?=\d)|(?<=\d)[.,]0+$")  # a spreadsheet drops or adds them
GAPS = re.compile(r"(?<=\D)_(?=.)|(?<=.)_(?=\D)")  # but those between two digits
MAX_LISTED = 5


def with_cases(recordings: pd.DataFrame, sheet: Path) -> pd.DataFrame:
    by_name = _by_name(recordings)
    spellings = {"patient": dict[str, str](), "group": dict[str, str]()}
    cases: dict[str, Row] = {}
    for line, row in read_sheet(sheet, plain, COLUMNS):
        try:
            case = {column: _cell(row, column) for column in COLUMNS}
            recording = _recording(case["recording"], by_name)
            if recording in cases:
                raise InputError(f"'{recording}' already has a row")
            for column, earlier in spellings.items():
                _refuse_second_spelling(column, case[column], earlier)
        except InputError as error:
            raise InputError(printable(f"{sheet}: line {line}: {error}")) from None
        cases[recording] = case | {"recording": recording}
    if without := [name for name in recordings["recording"] if name not in cases]:
        count = f"{len(without)} of the {len(recordings)} recordings"
        raise InputError(f"{sheet}: has no row for {count}: {_listed(without)}")
    return pd.DataFrame(list(cases.values()), dtype="string").merge(recordings, on="recording")


def _by_name(recordings: pd.DataFrame) -> dict[str, set[str]]:
    """The recordings that each name could mean."""
    by_name = defaultdict(set)
    for row in recordings[["recording", "folder", "file", "tag", "title"]].itertuples(index=False):
        for name in filter(pd.notna, [*row, stem_of(row.folder)]):
            by_name[name].add(row.recording)
    return dict(by_name)


def _cell(row: Row, column: str) -> str:
    cell = normalize("NFC", printable(from_cell(row.get(column, ""))))
    if NOT_UTF8 in cell:
        raise InputError(f"the {column} is not in UTF-8; save the file as CSV UTF-8")
    if not cell:
        raise InputError(f"has no {column}; fill in every row")
    if column != "recording" and NO_VALUE.fullmatch(cell):
        raise InputError(f"the {column} '{cell}' looks like a missing or shortened value")
    return cell


def _recording(name: str, by_name: dict[str, set[str]]) -> str:
    """A name may also be a file's, with or without its folders."""
    path = PureWindowsPath(name)  # which splits at either slash
    stem = path.stem if path.suffix.lower() in {*VIDEO_SUFFIXES, ".dcm"} else path.name
    matches = by_name.get(name) or by_name.get(path.name) or by_name.get(stem[:STEM_LIMIT])
    if not matches:
        near = sorted(each for each in by_name if _loosely(each) == _loosely(stem))
        hint = f"; is it '{near[0]}'?" if near else ""
        raise InputError(f"no report is of the recording '{name}'{hint}")
    if len(matches) > 1:
        raise InputError(f"'{name}' could be {_listed(sorted(matches))}; give one of those")
    return next(iter(matches))


def _refuse_second_spelling(column: str, value: str, earlier: dict[str, str]) -> None:
    first = earlier.setdefault(_loosely(value), value)
    if first != value:
        raise InputError(f"the {column} '{value}' is nearly '{first}'; spell one {column} one way")


def _loosely(name: str) -> str:
    """A spelling in which slips fall together, and "ER+" and "ER-", or 1-12 and 11-2, do not."""
    bare = plain(normalize("NFKC", name)).strip(STRAY_MARKS)
    return GAPS.sub("", SPARE_ZEROS.sub("", bare))


def _listed(names: list[str]) -> str:
    quoted = ", ".join(f"'{name}'" for name in names[:MAX_LISTED])
    return quoted + (", ..." if len(names) > MAX_LISTED else "")
