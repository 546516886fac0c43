"""What every source of frames offers, and how it says what it could not give."""

import logging
from collections.abc import Generator
from fractions import Fraction
from pathlib import Path
from typing import Protocol

from robustsurg_deploy.support.errors import RobustSurgError
from robustsurg_deploy.video.frame import Frame

log = logging.getLogger(__name__)


class CutOffError(RobustSurgError):
    """The source ended before it should have. The frames before this error are good."""


class Omissions:
    """What a source could not give, or left out. Each note is also logged, once."""

    def __init__(self, name: str) -> None:
        self._name = name
        self.lost = 0
        self.notes: list[str] = []

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)
            log.warning("%s: %s", self._name, text)

    def include(self, part: "Omissions") -> None:
        """Take over what a part of this source has already logged."""
        self.lost += part.lost
        self.notes += (f"{part._name}: {text}" for text in part.notes)


class Source(Protocol):
    name: str  # safe to print and store: never holds credentials or a folder's name
    path: Path | None  # the user's file or folder, if it is one
    paths: list[Path]  # all of them, if several are joined
    rate: Fraction
    is_rate_assumed: bool  # neither the file nor the user stated one, so its times are a guess
    frame_count: int | None  # an estimate, for progress
    is_live: bool
    dropped: int
    omissions: Omissions

    def frames(self) -> Generator[Frame, None, None]:
        """Opens the source; closing the generator releases it."""


def warn_of_assumed_rate(source: Source) -> None:
    """For a run that reports times, or selects by them."""
    if source.is_rate_assumed:
        source.omissions.note(
            f"states no frame rate, so times assume {source.rate} frames a second; "
            "give the true rate with --frame-rate"
        )
