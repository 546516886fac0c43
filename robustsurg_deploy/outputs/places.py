"""Where an output's files, its record, its lock and its marker lie."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from robustsurg_deploy.outputs.masks.stored import CLASSES_FILE, MASK_NAME
from robustsurg_deploy.outputs.records import Record, Written, read_record, write_record

MARKER = "PARTIAL.txt"
RECORD_SUFFIX = "record.json"
ITSELF = "."  # a single file's name in its record, since its real one may be a patient's
STAGING_FOLDER = "partial"


@dataclass(frozen=True)
class FolderPart:
    """The files that one kind of output owns in a folder, which other kinds may share."""

    name: str
    fixed_names: tuple[str, ...]
    frame_name: str | None = None  # a pattern, if it has a file for each frame

    def owns(self, name: str) -> bool:
        is_frame = self.frame_name is not None and re.fullmatch(self.frame_name, name)
        return bool(is_frame) or name in self.fixed_names


MASKS = FolderPart("masks", (CLASSES_FILE,), MASK_NAME)
REPORT = FolderPart(
    "report",
    (
        *("frames.csv", "instruments.csv", "events.csv", "tracks.csv", "tracks.txt"),
        *("views.csv", "summary.json", "report.html", "first_pass.json", "first_pass.jsonl"),
    ),
)
PARTS = (MASKS, REPORT)


@dataclass(frozen=True)
class Place:
    """A file, or with `part`, some of a folder's files."""

    path: Path
    part: FolderPart | None = None

    @property
    def label(self) -> str:
        """What to call it without naming a folder."""
        return self.part.name if self.part else self.path.name

    @property
    def folder(self) -> Path:
        return self.path if self.part else self.path.parent

    @property
    def record_file(self) -> Path:
        return self._hidden(RECORD_SUFFIX)

    @property
    def lock_file(self) -> Path:
        return self._hidden("lock")

    @property
    def marker(self) -> Path:
        return self.folder / (MARKER if self.part else f"{self.path.name}.{MARKER}")

    @property
    def staging(self) -> "Place":
        """Where its replacement is written."""
        if self.part:
            return Place(self.path / STAGING_FOLDER, self.part)
        return Place(self.folder / f"{self.path.stem}.partial{self.path.suffix}")

    def _hidden(self, suffix: str) -> Path:
        name = f"{self.part.name}-folder" if self.part else self.path.name
        return self.folder / f".{name}.{suffix}"

    def owns(self, name: str) -> bool:
        is_content = self.part.owns(name) if self.part else name == self.path.name
        return is_content or name in (self.record_file.name, self.marker.name)

    def files(self) -> dict[str, Path]:
        """Those that are there, by their names in the record."""
        if self.part is None:
            return {ITSELF: self.path} if self.path.exists() else {}
        listed = self.path.iterdir() if self.path.is_dir() else ()
        return {file.name: file for file in listed if self.part.owns(file.name)}

    def file_count(self, frames: int) -> int:
        """Of a whole output."""
        if self.part is None:
            return 1
        return len(self.part.fixed_names) + (frames if self.part.frame_name else 0)

    def measure(self) -> dict[str, Written]:
        return {name: Written.of(file) for name, file in sorted(self.files().items())}

    def matches(self, record: Record) -> bool:
        """Whether its files are all that the record lists, and as they were written."""
        files = self.files()
        if record.files is None or files.keys() != record.files.keys():
            return False
        return all(written.matches(files[name]) for name, written in record.files.items())

    def record(self) -> Record | None:
        return read_record(self.record_file)

    def save(self, record: Record) -> None:
        write_record(self.record_file, record)


def recorded_names(folder: Path, names: Collection[str]) -> set[str]:
    """Those of a folder's files that belong to an output, by the records among them."""
    records = {name for name in names if name[0] == "." and name.endswith(f".{RECORD_SUFFIX}")}
    recorded = set()
    for record in records:
        name = record.removeprefix(".").removesuffix(f".{RECORD_SUFFIX}")
        recorded |= {name, f"{name}.{MARKER}"}
    for part in PARTS:
        if Place(folder, part).record_file.name in records:
            recorded |= {MARKER, *filter(part.owns, names)}
    return recorded
