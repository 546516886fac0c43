"""Which instrument was in view when, and how it moved."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from robustsurg_deploy.analysis.camera import CameraMotion
from robustsurg_deploy.analysis.motion import Motion, measure_path
from robustsurg_deploy.description.vocabulary import KINDS, SPECIMEN_BAG
from robustsurg_deploy.runtime.instruments.instrument import Detection
from robustsurg_deploy.runtime.instruments.tracks import MEMORY_S
from robustsurg_deploy.runtime.result import Result
from robustsurg_deploy.support.arrays import Array

Interval = tuple[float, float]
MAP_SIZE = (18, 32)
MAX_HIDDEN_S = 0.3  # a path goes on across a shorter gap
MAX_POINTS = 5000  # then a path is measured and begun again, which keeps memory flat


class Event(NamedTuple):
    time: float
    index: int  # type: ignore[assignment]
    event: str
    track: int
    name: str


@dataclass
class Appearance:
    """One track, from when it enters until it leaves."""

    track: int
    first_index: int
    frames_by_name: Counter[str] = field(default_factory=Counter)
    last_index: int = 0
    is_settled: bool = False  # if it never settles, it was a speck and is not reported
    intervals: list[Interval] = field(default_factory=list)
    motion: Motion = field(default_factory=Motion)
    tip_map: Array = field(default_factory=lambda: np.zeros(MAP_SIZE, np.float32))
    tip: Array | None = None  # where its last tip would be now, had it stayed on that tissue
    path: list[tuple[float, float, float]] = field(default_factory=list)  # time, x, y

    @property
    def name(self) -> str:
        """The one that it bore longest."""
        return self.frames_by_name.most_common(1)[0][0]

    @property
    def start(self) -> float:
        return self.intervals[0][0]

    @property
    def end(self) -> float:
        return self.intervals[-1][1]

    def end_path(self) -> None:
        if self.path:
            rows = np.array(self.path)
            self.motion += measure_path(rows[:, 0], rows[:, 1:])
        self.tip = None
        self.path = []


class Activity:
    """Unfamiliar frames count for nothing."""

    def __init__(self, instrument_ids: list[int]) -> None:
        self._camera = CameraMotion(instrument_ids)
        self._open: dict[int, Appearance] = {}
        self._previous_index = -1
        self.appearances: list[Appearance] = []
        self.tip_maps: dict[str, Array] = {}  # seconds in each cell of the picture, by kind
        self.aspect = 16 / 9  # of the picture

    def add(self, result: Result) -> None:
        present = () if result.familiar is False else result.instruments.detections
        camera = self._camera(result)
        tracks = {each.track for each in present}
        for appearance in list(self._open.values()):
            hidden = result.time - appearance.end
            if appearance.tip is not None:
                appearance.tip = camera[:, :2] @ appearance.tip + camera[:, 2]
            if appearance.track in tracks:
                continue
            if hidden > MAX_HIDDEN_S or result.familiar is False:
                appearance.end_path()
            if hidden > 2 * MEMORY_S:
                self._close(appearance)
        for instrument in present:
            self._see(instrument, result)
        self._previous_index = result.index

    def _see(self, instrument: Detection, result: Result) -> None:
        assert instrument.track is not None
        time = result.time
        end = time + result.source.duration
        if instrument.track not in self._open:
            self._open[instrument.track] = Appearance(instrument.track, result.index)
        appearance = self._open[instrument.track]
        if appearance.intervals and appearance.last_index == self._previous_index:
            since, _ = appearance.intervals.pop()
        else:
            since = time
        appearance.intervals.append((since, end))
        appearance.frames_by_name[instrument.name] += 1
        appearance.last_index = result.index
        appearance.is_settled |= instrument.is_settled

        aspect = float(result.source.pixel_aspect)
        height, width = result.box.size
        tip = np.multiply(instrument.tip, (aspect, 1))
        self.aspect = width * aspect / height
        step = np.zeros(2) if appearance.tip is None else (tip - appearance.tip) / (width * aspect)
        x, y = step + (appearance.path[-1][1:] if appearance.path else 0)
        appearance.path.append((time, x, y))
        if len(appearance.path) >= MAX_POINTS:
            appearance.end_path()
            appearance.path.append((time, x, y))
        appearance.tip = tip
        share = (np.array(instrument.tip[::-1]) - result.box[:2]) / result.box.size
        appearance.tip_map[tuple((share.clip(0, 0.999) * MAP_SIZE).astype(int))] += end - time

    def _close(self, appearance: Appearance) -> None:
        del self._open[appearance.track]
        appearance.end_path()
        if appearance.is_settled:
            name = appearance.name
            self.tip_maps[name] = self.tip_maps.get(name, 0) + appearance.tip_map
            appearance.tip_map = np.zeros(0)
            self.appearances.append(appearance)

    def finish(self) -> None:
        for appearance in list(self._open.values()):
            self._close(appearance)
        self.appearances.sort(key=lambda appearance: (appearance.start, appearance.track))

    def events(self) -> list[Event]:
        events = []
        for each in self.appearances:
            events.append(Event(each.start, each.first_index, "enters", each.track, each.name))
            events.append(Event(each.end, each.last_index, "leaves", each.track, each.name))
        return sorted(events)

    def in_view(self) -> dict[str, list[Interval]]:
        """By kind, when at least one was."""
        names = {appearance.name for appearance in self.appearances}
        ordered = [*(kind for kind in KINDS if kind in names), *sorted(names - {*KINDS})]
        return {name: _covered(self._named(name), 1) for name in ordered}

    def _named(self, name: str) -> list[Appearance]:
        return [each for each in self.appearances if each.name == name]

    def summary(self) -> dict[str, Any]:
        kinds = {}
        for name, intervals in self.in_view().items():
            appearances = self._named(name)
            motion = sum((each.motion for each in appearances), Motion())
            kinds[name] = {"seconds_in_view": _seconds(intervals), "entries": len(appearances)}
            kinds[name] |= motion.measures()  # type: ignore[arg-type]
        working = [appearance for appearance in self.appearances if appearance.name != SPECIMEN_BAG]
        return {
            "instruments": kinds,
            "seconds_with_instruments": _seconds(_covered(working, 1)),
            "seconds_with_two_instruments": _seconds(_covered(working, 2)),
            "tip_maps": {
                name: self.tip_maps[name].astype(float).round(2).tolist() for name in kinds
            },
        }


def _covered(appearances: Iterable[Appearance], least: int) -> list[Interval]:
    """When at least so many of them are in view."""
    changes = sorted(
        change
        for appearance in appearances
        for start, end in appearance.intervals
        for change in ((start, 1), (end, -1))
    )
    intervals: list[Interval] = []
    count = 0
    since = 0.0
    for time, change in changes:
        count += change
        if (count, change) == (least, 1):
            since = time
        elif (count, change) == (least - 1, -1):
            intervals.append((since, time))
    return intervals


def _seconds(intervals: list[Interval]) -> float:
    return round(sum(end - start for start, end in intervals), 3)
