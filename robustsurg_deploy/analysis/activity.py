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
class Stay:
    """One track, from when it enters until it leaves."""

    track: int
    first_index: int
    frames_by_name: Counter[str] = field(default_factory=Counter)
    last_index: int = 0
    counts: bool = False
    intervals: list[Interval] = field(default_factory=list)
    motion: Motion = field(default_factory=Motion)
    tip_map: Array = field(default_factory=lambda: np.zeros(MAP_SIZE, np.float32))
    tip: Array | None = None  # where its last tip would be now, had it stayed on that tissue
    path: list[tuple[float, float, float]] = field(default_factory=list)  # time, x, y

    @property
    def name(self) -> str:
        """The one that it bore longest."""
        return self.frames_by_name.most_common(1)[0][0]

    def end_path(self) -> None:
        if self.path:
            rows = np.array(self.path)
            self.motion += measure_path(rows[:, 0], rows[:, 1:])
        self.tip, self.path = None, []


class Activity:
    """Unfamiliar frames count for nothing."""

    def __init__(self, instrument_ids: list[int]) -> None:
        self._camera, self._open = CameraMotion(instrument_ids), dict[int, Stay]()
        self._previous_index = -1
        self.stays: list[Stay] = []
        self.tip_maps: dict[str, Array] = {}  # seconds in each cell of the picture, by kind
        self.aspect = 16 / 9  # of the picture

    def add(self, result: Result) -> None:
        present = () if result.familiar is False else result.instruments.detections
        camera, tracks = self._camera(result), {each.track for each in present}
        for stay in list(self._open.values()):
            hidden = result.time - stay.intervals[-1][1]
            if stay.tip is not None:
                stay.tip = camera[:, :2] @ stay.tip + camera[:, 2]
            if stay.track not in tracks and (hidden > MAX_HIDDEN_S or result.familiar is False):
                stay.end_path()
            if stay.track not in tracks and hidden > 2 * MEMORY_S:
                self._close(stay)
        for instrument in present:
            self._see(instrument, result)
        self._previous_index = result.index

    def _see(self, instrument: Detection, result: Result) -> None:
        assert instrument.track is not None
        time, end = result.time, result.time + result.source.duration
        if (stay := self._open.get(instrument.track)) is None:
            stay = self._open[instrument.track] = Stay(instrument.track, result.index)
        was_seen = stay.intervals and stay.last_index == self._previous_index
        stay.intervals.append((stay.intervals.pop()[0] if was_seen else time, end))
        stay.frames_by_name[instrument.name] += 1
        stay.last_index = result.index
        stay.counts |= instrument.is_settled

        aspect, (height, width) = float(result.source.pixel_aspect), result.box.size
        tip, self.aspect = np.multiply(instrument.tip, (aspect, 1)), width * aspect / height
        step = np.zeros(2) if stay.tip is None else (tip - stay.tip) / (width * aspect)
        x, y = step + (stay.path[-1][1:] if stay.path else 0)
        stay.path.append((time, x, y))
        if len(stay.path) >= MAX_POINTS:
            stay.end_path()
            stay.path.append((time, x, y))
        stay.tip = tip
        share = (np.array(instrument.tip[::-1]) - result.box[:2]) / result.box.size
        stay.tip_map[tuple((share.clip(0, 0.999) * MAP_SIZE).astype(int))] += end - time

    def _close(self, stay: Stay) -> None:
        del self._open[stay.track]
        stay.end_path()
        if stay.counts:
            self.tip_maps[stay.name] = self.tip_maps.get(stay.name, 0) + stay.tip_map
            stay.tip_map = np.zeros(0)
            self.stays.append(stay)

    def finish(self) -> None:
        for stay in list(self._open.values()):
            self._close(stay)
        self.stays.sort(key=lambda stay: (stay.intervals[0][0], stay.track))

    def events(self) -> list[Event]:
        enters = [
            Event(s.intervals[0][0], s.first_index, "enters", s.track, s.name) for s in self.stays
        ]
        leaves = [
            Event(s.intervals[-1][1], s.last_index, "leaves", s.track, s.name) for s in self.stays
        ]
        return sorted(enters + leaves)

    def in_view(self) -> dict[str, list[Interval]]:
        """By kind, when at least one was."""
        names = {stay.name for stay in self.stays}
        ordered = [*(kind for kind in KINDS if kind in names), *sorted(names - {*KINDS})]
        return {name: _covered((s for s in self.stays if s.name == name), 1) for name in ordered}

    def summary(self) -> dict[str, Any]:
        kinds = {}
        for name, intervals in self.in_view().items():
            stays = [stay for stay in self.stays if stay.name == name]
            kinds[name] = {"seconds_in_view": _seconds(intervals), "entries": len(stays)}
            kinds[name] |= sum((stay.motion for stay in stays), Motion()).measures()  # type: ignore[arg-type]
        working = [stay for stay in self.stays if stay.name != SPECIMEN_BAG]
        return {
            "instruments": kinds,
            "seconds_with_instruments": _seconds(_covered(working, 1)),
            "seconds_with_two_instruments": _seconds(_covered(working, 2)),
            "tip_maps": {
                name: self.tip_maps[name].astype(float).round(2).tolist() for name in kinds
            },
        }


def _covered(stays: Iterable[Stay], least: int) -> list[Interval]:
    """When at least so many of them are in view."""
    changes = sorted(
        change
        for stay in stays
        for start, end in stay.intervals
        for change in ((start, 1), (end, -1))
    )
    intervals, count, since = list[Interval](), 0, 0.0
    for time, change in changes:
        count += change
        if (count, change) == (least, 1):
            since = time
        elif (count, change) == (least - 1, -1):
            intervals.append((since, time))
    return intervals


def _seconds(intervals: list[Interval]) -> float:
    return round(sum(end - start for start, end in intervals), 3)
