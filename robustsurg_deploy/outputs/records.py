"""The record beside each output: what it was made from, what was written, and whether it is done.

It may be passed on with its output, so it names no folder, no input and no patient.
"""

import json
import secrets
from enum import StrEnum
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import Field

from robustsurg_deploy.support.errors import OutputError
from robustsurg_deploy.support.files import replacing, sha256_of
from robustsurg_deploy.support.settings import Strict

RECORD_VERSION = 1


class State(StrEnum):
    PARTIAL = "partial"
    REPLACING = "replacing"  # a finished output is being moved in
    FINISHED = "finished"
    UNKNOWN = "unknown"  # the record is damaged, so the output is ours and may be finished


class Provenance(Strict):
    input: str | None  # its fingerprint, if it is on disk
    model: str  # its SHA-256
    settings: dict[str, Any]


class Tally(Strict):
    frames: int = 0
    unfamiliar: int = 0
    seconds: float = 0  # of computing
    length: float | None = None  # of the recording, in seconds
    notes: tuple[str, ...] = ()


class Written(NamedTuple):
    """One file, as its run left it."""

    size: int
    modified_ns: int
    sha256: str

    @classmethod
    def of(cls, file: Path) -> "Written":
        stat = file.stat()
        return cls(stat.st_size, stat.st_mtime_ns, sha256_of(file))

    def matches(self, file: Path) -> bool:
        """The content is read only if the time differs, as a copy's does."""
        stat = file.stat()
        if stat.st_size != self.size:
            return False
        return stat.st_mtime_ns == self.modified_ns or sha256_of(file) == self.sha256


class Record(Strict):
    format_version: int = RECORD_VERSION
    state: State
    run: str = Field(default_factory=lambda: secrets.token_hex(8))
    provenance: Provenance | None = None
    tally: Tally = Tally()
    files: dict[str, Written] | None = None  # by name; None until its run stops

    def changed(self, **fields: object) -> "Record":
        return self.model_copy(update=fields)


def read_record(path: Path) -> Record | None:
    if not path.exists():
        return None
    try:
        content = json.loads(path.read_bytes())
        if content["format_version"] <= RECORD_VERSION:
            return Record.model_validate(content)
    except (ValueError, LookupError, TypeError, RecursionError):
        return Record(state=State.UNKNOWN)
    raise OutputError(path, "is from a newer release; upgrade robustsurg-deploy")


def write_record(path: Path, record: Record) -> None:
    with replacing(path) as scratch:
        scratch.write_text(record.model_dump_json(), "utf-8")
