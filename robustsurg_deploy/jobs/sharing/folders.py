"""Where the copies go, and the private folder that holds their key, sheets and records."""

import contextlib
import csv
import secrets
from collections.abc import Iterator, Sequence
from pathlib import Path

from robustsurg_deploy.outputs.places import RECORD_SUFFIX
from robustsurg_deploy.outputs.records import Record, read_record
from robustsurg_deploy.support.errors import InputError, OutputError
from robustsurg_deploy.support.files import as_cell
from robustsurg_deploy.support.locks import holding, lock_file_beside
from robustsurg_deploy.video.reading.file_source import VIDEO_SUFFIXES
from robustsurg_deploy.video.writing.writer import CONTAINERS

KEY_FILE = "key.csv"
KEY_HEADER = "name", "recording"


class Folders:
    """`out` is one copy's file, or a folder that gets copies under random names and no more."""

    def __init__(self, out: Path, private: Path | None) -> None:
        self.is_one_file = out.suffix.lower() in CONTAINERS and not out.is_dir()
        if not self.is_one_file and out.suffix.lower() in VIDEO_SUFFIXES and not out.is_dir():
            raise InputError(f"{out}: the copy's name must end in {', '.join(CONTAINERS)}")
        if not self.is_one_file and out.is_file():
            raise OutputError(out, "exists and is not a folder")
        self.out = out.absolute() if self.is_one_file else out.resolve()
        self.public = self.out.parent if self.is_one_file else self.out
        self.suffix = out.suffix if self.is_one_file else ".mp4"
        stem = self.out.stem if self.is_one_file else self.out.name
        self.private = (private or self.out.parent / f"{stem}-private").resolve()
        self.key = self.private / KEY_FILE
        if not self.is_one_file and self.private.is_relative_to(self.public):
            raise InputError(f"{self.private}: the key must not lie among the copies in {out}")
        self._names: dict[str | None, str] = {}

    def refuse_originals(self, inputs: Sequence[Path]) -> None:
        for path in inputs:
            if not self.is_one_file and path.resolve().is_relative_to(self.public):
                raise InputError(
                    f"{self.public}: holds the input; choose a folder for copies alone"
                )

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        with holding(lock_file_beside(self.key), self.private):
            for path in self.private.glob(f".*.{RECORD_SUFFIX}"):
                name = path.name.removeprefix(".").removesuffix(f".{RECORD_SUFFIX}")
                record = self.record(name)
                if record and record.provenance and not name.endswith(tuple(CONTAINERS)):
                    self._names[record.provenance.input] = name
            yield

    def name_for(self, fingerprint: str) -> str:
        """By what a recording holds, so it survives a move, and a reused path gets a new one."""
        if self.is_one_file:
            return self.out.name
        return self._names.setdefault(fingerprint, f"clip-{secrets.token_hex(6)}")

    def copy(self, name: str, hit: int | None) -> Path:
        stem = self.out.stem if self.is_one_file else name
        number = "" if hit is None else f"-{hit:02d}"
        return self.public / f"{stem}{number}{self.suffix}"

    def sheet(self, name: str) -> Path:
        return self.private / f"{name}.html"

    def record_file(self, name: str) -> Path:
        return self.private / f".{name}.{RECORD_SUFFIX}"

    def record(self, name: str) -> Record | None:
        return read_record(self.record_file(name))

    def add_to_key(self, copies: Sequence[str], recording: Path) -> None:
        """Rows are only ever added, so that a name that was passed on can always be traced."""
        known = self.key.read_text("utf-8-sig", "replace") if self.key.exists() else ""
        rows = [KEY_HEADER, *((name, str(recording)) for name in copies)]
        listed = [row[:2] for row in csv.reader(known.splitlines())]
        with self.key.open("a", encoding="utf-8-sig", newline="") as file:
            if known and not known.endswith("\n"):
                file.write("\r\n")
            cells = ([as_cell(cell) for cell in row] for row in rows)
            csv.writer(file).writerows(row for row in cells if row not in listed)
