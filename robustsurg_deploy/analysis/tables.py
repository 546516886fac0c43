"""The report's tables. A row reaches the disk as it is written, so a kill keeps it."""

import contextlib
import csv
from collections.abc import Iterable, Sequence
from pathlib import Path

from robustsurg_deploy.analysis.activity import Event
from robustsurg_deploy.runtime.result import Result
from robustsurg_deploy.support.arrays import Array
from robustsurg_deploy.support.files import as_cell

INSTRUMENT_COLUMNS = ("index", "time", "track", "name", "confidence", "tip_x", "tip_y")
BOX_COLUMNS = ("top", "left", "bottom", "right")


class Tables:
    def __init__(self, folder: Path, classes: Sequence[str]) -> None:
        self._files = contextlib.ExitStack()
        self._frames, self._instruments, self._events, self._tracks = (
            csv.writer(self._files.enter_context((folder / name).open("w", 1, "utf-8", newline="")))
            for name in ("frames.csv", "instruments.csv", "events.csv", "tracks.txt")
        )
        self._frames.writerow(map(as_cell, ["index", "time", *classes, "confidence", "familiar"]))
        self._instruments.writerow([*INSTRUMENT_COLUMNS, *BOX_COLUMNS])
        self._events.writerow(["index", "time", "event", "track", "name"])

    def add(self, result: Result, shares: Array, confidence: float) -> None:
        when = result.index, f"{result.time:.4f}"
        numbers = (f"{value:.4f}" for value in (*shares, confidence))
        self._frames.writerow([*when, *numbers, result.familiar])
        for each in [] if result.familiar is False else result.instruments:
            sureness = f"{each.confidence:.3f}"
            tip = (f"{value:.1f}" for value in each.tip)
            self._instruments.writerow(
                [*when, each.track, as_cell(each.name), sureness, *tip, *each.box]
            )
            # MOTChallenge counts frames and pixels from 1.
            bounds = each.box.left + 1, each.box.top + 1, *each.box.size[::-1]
            self._tracks.writerow([result.index + 1, each.track, *bounds, sureness, -1, -1, -1])

    def close(self, events: Iterable[Event]) -> None:
        with self._files:
            self._events.writerows(
                [each.index, f"{each.time:.4f}", each.event, each.track, as_cell(each.name)]
                for each in events
            )
