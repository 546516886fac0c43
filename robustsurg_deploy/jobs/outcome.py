"""How a run went."""

from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path

from robustsurg_deploy.analysis.page import Report
from robustsurg_deploy.outputs.records import Provenance
from robustsurg_deploy.support.errors import without_folders

INTERRUPTED = "interrupted"


class Ending(Enum):
    FINISHED = auto()  # the source ended, or a live one was stopped
    INTERRUPTED = auto()
    FAILED = auto()


@dataclass
class Outcome:
    ending: Ending = Ending.FINISHED
    error: Exception | None = None  # why it failed
    frames: int = 0
    unfamiliar: int = 0
    not_inside: int = 0
    dropped: int = 0
    seconds: float = 0  # of computing
    length: float = 0  # of the recording, in seconds
    first_frame_at: float = 0  # time.time()
    codecs: str = ""
    paths: list[Path] = field(default_factory=list)  # of finished outputs
    partial_paths: list[Path] = field(default_factory=list)
    provenance: Provenance | None = None
    report: Report | None = None

    @property
    def partial(self) -> str | None:
        """Why outputs are partial, if any are."""
        if self.ending is Ending.INTERRUPTED:
            return INTERRUPTED
        return None if self.error is None else without_folders(self.error)

    def interrupt(self) -> None:
        """As with `fail`, the first cause stands."""
        if self.ending is Ending.FINISHED:
            self.ending = Ending.INTERRUPTED

    def fail(self, error: Exception) -> None:
        if self.ending is Ending.FINISHED:
            self.ending = Ending.FAILED
            self.error = error
