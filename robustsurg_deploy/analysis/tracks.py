"""A recording's instruments under their final numbers and names."""

import bisect
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

from robustsurg_deploy.analysis.first_pass import Observation, Sighting
from robustsurg_deploy.analysis.fragments import Fragment, Moment
from robustsurg_deploy.analysis.joining import stays_of
from robustsurg_deploy.runtime.renaming import Identity
from robustsurg_deploy.runtime.result import Result
from robustsurg_deploy.scope.geometry import Box


class Stay(NamedTuple):
    """From when an instrument comes into view until it leaves."""

    start: Moment
    end: Moment
    is_entry: bool  # if not, it appeared within the picture and never reached the rim


class Event(NamedTuple):
    when: Moment
    event: Literal["enters", "appears", "leaves"]
    track: int
    name: str


@dataclass(frozen=True, eq=False)
class Track:
    number: int
    name: str
    name_confidence: float
    fragments: tuple[Fragment, ...]
    is_corrected: bool = False

    @property
    def identity(self) -> Identity:
        return Identity(self.number, self.name, self.name_confidence)

    @cached_property
    def stays(self) -> list[Stay]:
        return [
            Stay(
                stay[0].start,
                max(each.end for each in stay),
                any(each.touches_rim for each in stay),
            )
            for stay in stays_of(self.fragments)
        ]

    @property
    def entries(self) -> int:
        return sum(stay.is_entry for stay in self.stays)


class Tracks:
    """Finds the track that each of a session's sightings ended up in."""

    def __init__(self, tracks: Iterable[Track]) -> None:
        self.all = sorted(tracks, key=lambda track: track.number)
        self._by_live_track = defaultdict[int, list[tuple[Fragment, Track]]](list)
        pairs = ((fragment, track) for track in self.all for fragment in track.fragments)
        for fragment, track in sorted(pairs, key=lambda pair: pair[0].start):
            self._by_live_track[fragment.live_track].append((fragment, track))

    def find(self, live_track: int, index: int) -> tuple[Fragment, Track] | None:
        """None for a speck, or for one that a person dropped. `index` is the frame's."""
        pairs = self._by_live_track.get(live_track, [])
        begun = bisect.bisect(pairs, index, key=lambda pair: pair[0].start.frame)
        return pairs[begun - 1] if begun and index <= pairs[begun - 1][0].end.frame else None

    def identities(self, result: Result) -> dict[int, Identity]:
        """For `renamed`."""
        live = (each.track for each in result.instruments if each.track is not None)
        found = {number: self.find(number, result.index) for number in live}
        return {number: pair[1].identity for number, pair in found.items() if pair}

    def seen_in(self, frame: Observation) -> dict[Track, Sighting]:
        """One sighting a track: that of its longest fragment there, with a box around them all."""
        parts = defaultdict(list)
        for sighting in frame.sightings:
            if found := self.find(sighting.live_track, frame.index):
                fragment, track = found
                parts[track].append((fragment.seconds, sighting))
        return {track: _whole(parts[track]) for track in sorted(parts, key=lambda t: t.number)}

    def events(self) -> list[Event]:
        events = []
        for track in self.all:
            for start, end, is_entry in track.stays:
                who = track.number, track.name
                events.append(Event(start, "enters" if is_entry else "appears", *who))
                events.append(Event(end, "leaves", *who))
        return sorted(events)


def _whole(parts: list[tuple[float, Sighting]]) -> Sighting:
    _, main = max(parts, key=lambda part: part[0])
    if len(parts) == 1:
        return main
    tops, lefts, bottoms, rights = zip(*(sighting.box for _, sighting in parts), strict=True)
    return replace(main, box=Box(min(tops), min(lefts), max(bottoms), max(rights)))
