"""One clock: each frame's index and time, worked out from the packets alone.

Nothing is decoded for it, so a frame has the same slot however much before it is skipped.
"""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from robustsurg_deploy.video.frame import Slot
from robustsurg_deploy.video.reading.packets import Unit

USUAL_GROUP, LONGEST_GROUP = 48, 300  # frames
MAX_REORDER = 17  # frames; H.264 and HEVC allow no more
GAP = 1.5  # periods; a longer step between frames has room for another
TICK = 1e-4  # seconds; times that are closer are the same


@dataclass
class Group:
    """Consecutive packets whose frames are shown after all earlier groups'."""

    number: int
    units: list[Unit]
    restarts: bool = False  # its stamps do not continue the previous group's
    slots: list[Slot] = field(default_factory=list)  # in display order, without lost frames
    indices: list[int] = field(default_factory=list)  # for each unit
    has_loss: bool = False  # frames are missing from the file just before one of its slots
    is_wanted: bool = True  # False if it is decoded only for the sake of a later one
    is_exact: bool = False  # False: `indices` go by decoding order, and the decoder must reorder

    @property
    def stamps(self) -> list[float]:
        shown = (unit.stamp for unit in self.units if unit.is_shown)
        return sorted(stamp for stamp in shown if stamp is not None)


class Clock:
    def __init__(self, period: float, has_display_times: bool, max_jump: float) -> None:
        """A forward step of over `max_jump` seconds is a join of two recordings, not a pause."""
        self._period = period
        self._has_display_times = has_display_times
        self._max_jump = max_jump
        self.origin: float | None = None  # the file's own time at frame 0
        self.skipped = 0  # frames before the first key frame, which cannot be decoded
        self._shift = 0.0
        self._last = Slot(-1, -period, period)
        self._had_hole = False

    @property
    def ending(self) -> Slot:
        """Where a frame after the last so far would be."""
        return Slot(self._last.index + 1, self._last.time + self._period, 0)

    def groups(self, units: Iterable[Unit]) -> Iterator[Group]:
        cut = itertools.chain(self._cut(self._from_first_key(iter(units))), [Group(-1, [], True)])
        for group, following in itertools.pairwise(cut):
            self._place(group, following)
            yield group

    def _from_first_key(self, units: Iterator[Unit]) -> Iterator[Unit]:
        before = list[Unit]()
        for unit in itertools.islice(units, LONGEST_GROUP):
            if unit.is_key:
                self.skipped = len(before)
                before = [unit]
                break
            before.append(unit)
        return itertools.chain(before, units)

    def _cut(self, units: Iterable[Unit]) -> Iterator[Group]:
        group = Group(0, [])
        latest = None
        for unit in units:
            step = None if latest is None or unit.stamp is None else unit.stamp - latest
            restarts = step is not None and self._is_restart(unit, step)
            can_lead = step is None or step > TICK
            is_long = len(group.units) >= USUAL_GROUP
            begins = can_lead and (unit.is_key or is_long)
            if group.units and (restarts or begins or len(group.units) >= LONGEST_GROUP):
                yield group
                group = Group(group.number + 1, [], restarts)
            if unit.stamp is not None and (restarts or can_lead):
                latest = unit.stamp
            group.units.append(unit)
        if group.units:
            yield group

    def _is_restart(self, unit: Unit, step: float) -> bool:
        is_reordered = self._has_display_times and not unit.is_key
        reach = MAX_REORDER * self._period + 5 if is_reordered else GAP * self._period
        return step < -reach or step > self._max_jump

    def _place(self, group: Group, following: Group) -> None:
        stamps = group.stamps
        last = self._last
        count = sum(unit.is_shown for unit in group.units)
        if stamps and (self.origin is None or group.restarts):
            self._shift = stamps[0] - (last.time + self._period)
            if self.origin is None:
                self.origin = self._shift
        times = [stamp - self._shift for stamp in stamps]
        ahead = [] if following.restarts else [each - self._shift for each in following.stamps[:1]]
        steps = [b - a for a, b in itertools.pairwise([last.time, *times])]
        is_clean = len(times) == count and all(step > TICK for step in steps)
        if not is_clean:
            times = self._spread(count, times, ahead)
        # A gap in time is a pause, unless bytes are missing there too.
        has_hole = is_clean and any(unit.is_by_hole for unit in group.units + following.units[:1])
        for time, next_time in itertools.zip_longest(times, (times + ahead)[1:][:count]):
            periods = (time - last.time) / self._period
            is_loss = (has_hole or self._had_hole) and is_clean and periods > GAP
            duration = min(self._period, next_time - time) if next_time else self._period
            index = last.index + (round(periods) if is_loss else 1)
            last = Slot(index, time, max(duration, TICK))
            group.slots.append(last)
            self._had_hole = has_hole
            group.has_loss |= is_loss
        self._last = last
        group.is_exact = is_clean and self._has_display_times
        by_stamp = dict(zip(stamps, group.slots, strict=False))
        in_order = iter(group.slots)
        for unit in group.units:
            if not unit.is_shown:
                group.indices.append(0)
            elif group.is_exact and unit.stamp is not None:
                group.indices.append(by_stamp[unit.stamp].index)
            else:
                group.indices.append(next(in_order).index)

    def _spread(self, count: int, times: list[float], ahead: list[float]) -> list[float]:
        """Even times for a group with repeated or missing stamps, which ends before the next."""
        start = self._last.time + self._period
        step = self._period
        if times and times[0] - start > MAX_REORDER * step:  # a real pause came first
            start = times[0]
        if ahead and start + count * step > ahead[0] + GAP * step:
            step = max(ahead[0] - self._last.time, step) / (count + 1)
            start = self._last.time + step
        return [start + number * step for number in range(count)]
