"""The report's tables."""

import contextlib
import csv
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from robustsurg_deploy.analysis.first_pass import Observation, Sighting
from robustsurg_deploy.analysis.measures import OF_A_KIND, Measures
from robustsurg_deploy.analysis.tracks import Tracks
from robustsurg_deploy.analysis.view_spans import ViewSpans
from robustsurg_deploy.runtime.renaming import Identity
from robustsurg_deploy.support.files import as_cell, replacing

BY_FRAME = ("frames.csv", "instruments.csv", "tracks.txt")
INSTRUMENT_COLUMNS = (
    *("index", "time", "track", "name", "confidence", "tip_x", "tip_y"),
    *("top", "left", "bottom", "right", "name_confidence"),
)
VIEW_COLUMNS = ("view", "start", "end", "seconds", "first_index", "last_index")
EVENT_COLUMNS = ("index", "time", "event", "track", "name")
TRACK_COLUMNS = ("track", "name", "name_confidence", "start", "end", *OF_A_KIND, "corrected")


class FrameTables:
    """Those with rows for each frame. A row reaches the disk at once, so a kill keeps it."""

    def __init__(self, paths: Iterable[Path], classes: Sequence[str]) -> None:
        """`paths` are in the order of `BY_FRAME`."""
        self._files = contextlib.ExitStack()
        self._frames, self._instruments, self._tracks = (
            self._files.enter_context(_table(path)) for path in paths
        )
        columns = "index", "time", *classes, "confidence", "familiar", "usable", "view"
        self._frames.writerow(map(as_cell, columns))
        self._instruments.writerow(INSTRUMENT_COLUMNS)

    def add(
        self, frame: Observation, is_usable: bool, seen: Iterable[tuple[Identity, Sighting]]
    ) -> None:
        when = frame.index, f"{frame.time:.4f}"
        numbers = (f"{value:.4f}" for value in (*frame.shares, frame.confidence))
        self._frames.writerow([*when, *numbers, frame.familiar, is_usable, frame.view])
        for (track, name, name_confidence), each in seen:
            sureness = f"{each.confidence:.3f}"
            tip = (f"{value:.1f}" for value in each.tip)
            self._instruments.writerow(
                [*when, track, as_cell(name), sureness, *tip, *each.box, f"{name_confidence:.3f}"]
            )
            # MOTChallenge counts frames and pixels from 1.
            bounds = each.box.left + 1, each.box.top + 1, *each.box.size[::-1]
            self._tracks.writerow([frame.index + 1, track, *bounds, sureness, -1, -1, -1])

    def close(self) -> None:
        self._files.close()


def write_events(path: Path, tracks: Tracks, measures: Measures) -> None:
    """It has no rows where the frames are too few to tell entries."""
    with replacing(path) as scratch, _table(scratch) as table:
        table.writerow(EVENT_COLUMNS)
        for when, event, track, name in [] if "entries" in measures.not_taken else tracks.events():
            table.writerow([when.frame, f"{when.time:.4f}", event, track, as_cell(name)])


def write_tracks(path: Path, tracks: Tracks, measures: Measures) -> None:
    with replacing(path) as scratch, _table(scratch) as table:
        table.writerow(TRACK_COLUMNS)
        for track in tracks.all:
            who = track.number, as_cell(track.name), f"{track.name_confidence:.3f}"
            span = f"{track.stays[0].start.time:.4f}", f"{track.stays[-1].end.time:.4f}"
            values = measures.of_track(track)
            table.writerow([*who, *span, *(values[key] for key in OF_A_KIND), track.is_corrected])


def write_views(path: Path, spans: ViewSpans) -> None:
    with replacing(path) as scratch, _table(scratch) as table:
        table.writerow(VIEW_COLUMNS)
        for span in spans.all:
            times = (f"{value:.4f}" for value in (span.start, span.end, span.seconds))
            table.writerow([span.view, *times, span.first_index, span.last_index])


@contextlib.contextmanager
def _table(path: Path) -> Iterator[Any]:
    with path.open("w", 1, "utf-8", newline="") as file:
        yield csv.writer(file)
