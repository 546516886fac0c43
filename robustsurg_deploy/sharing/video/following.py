"""Follow text from the frame in which it was found, forwards or backwards in time."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from robustsurg_deploy.scope.geometry import Box
from robustsurg_deploy.sharing.video.boxes import grown, is_same_place, is_within, joined, rescaled
from robustsurg_deploy.sharing.video.strokes import Glimpse, Strokes
from robustsurg_deploy.support.arrays import Size

LOOK_EVERY_S = 0.15  # for text whose strokes have gone from their place
REACH = 48  # how far it may have moved by then, in working pixels
PEER_RATIO = 1.5  # a thicker box than this may vanish, and leave the text within it behind
LINE_RATIO = 1.8  # a squarer box holds one letter or, more often, some glints
STANDING_S = 0.3  # text that keeps its place this long is the recorder's
STANDING_HOLD_S = 3.5  # its place is covered this long before and after
PASSING_HOLD_S = 0.4
# A box's thickness, as a share of the frame's shorter side.
PLAIN_SHARE = 0.15  # the detector does not lose text this large, so a loss means that it has gone
HUGE_SHARE = 0.5  # unless it stands, this is a mark on an instrument close to the lens

Look = Callable[[Glimpse, Box, int], list[Box]]  # in a window, for text in a box of this height


class Cover(NamedTuple):
    """A place to black out in frames of this size, from `start` to `end` inclusive."""

    start: float
    end: float
    box: Box
    size: Size
    seen_at: float


class Mark:
    """Text in one place."""

    def __init__(self, glimpse: Glimpse, box: Box, has_moved: bool = False) -> None:
        self.box = box
        self.has_moved = has_moved
        self.strokes = Strokes(glimpse, box)
        self.first_seen = self.last_seen = self.last_looked = glimpse.time
        self.misses = 0


class Follower:
    """Give `step` the glimpses in order, in either direction. They must be of one size."""

    def __init__(self, look: Look, like: Glimpse, covers: list[Cover]) -> None:
        """It adds to `covers`."""
        self.marks: list[Mark] = []
        self._look = look
        self._sizes = like.size, like.frame_size
        self._covers = covers

    def has(self, box: Box) -> bool:
        """Within the padding that the detector gives a line."""
        slack = min(box.size) / 8
        thickest = PEER_RATIO * max(min(box.size), REACH)
        peers = (mark for mark in self.marks if not mark.misses and min(mark.box.size) <= thickest)
        return any(is_within(box, mark.box, slack) for mark in peers)

    def add(self, glimpse: Glimpse, boxes: Iterable[Box], has_moved: bool = False) -> list[Box]:
        """Gives those that are new."""
        new = []
        for box in boxes:
            if not self.has(box):
                self.marks.append(Mark(glimpse, box, has_moved))
                new.append(box)
        return new

    def step(self, glimpse: Glimpse) -> None:
        for mark in list(self.marks):
            if mark.strokes.are_in(glimpse):
                mark.last_seen = mark.last_looked = glimpse.time
                mark.misses = 0
            elif abs(glimpse.time - mark.last_looked) >= LOOK_EVERY_S:
                self._look_again(mark, glimpse)

    def finish(self, time: float) -> None:
        """`time` is the last glimpse's."""
        for mark in self.marks:
            self._close(mark, time, is_lost=mark.last_seen != time)
        self.marks = []

    def _look_again(self, mark: Mark, glimpse: Glimpse) -> None:
        mark.last_looked = glimpse.time
        found = []
        if self._thickness(mark.box) < HUGE_SHARE:
            found = self._look(glimpse, self._surroundings(mark), min(mark.box.size))
        if not found and mark.has_moved and not mark.misses:
            mark.misses += 1
            return
        self.marks.remove(mark)
        self._close(mark, glimpse.time, is_lost=not found)
        for box in found:
            is_in_place = is_same_place(box, mark.box)
            if self.add(glimpse, [box], has_moved=not is_in_place):
                if self._thickness(box) < HUGE_SHARE:
                    self._cover(joined(box, mark.box), mark.last_seen, glimpse.time, 0)
                if is_in_place:
                    self.marks[-1].first_seen = mark.first_seen

    def _surroundings(self, mark: Mark) -> Box:
        reach = REACH * (1 + mark.misses)
        return grown(mark.box, reach, reach, self._sizes[0])

    def _thickness(self, box: Box) -> float:
        return min(box.size) / min(self._sizes[0])

    def _close(self, mark: Mark, time: float, is_lost: bool) -> None:
        has_stood = abs(mark.last_seen - mark.first_seen) >= STANDING_S
        thickness = self._thickness(mark.box)
        if thickness >= HUGE_SHARE and is_lost and not has_stood:
            return
        is_line = max(mark.box.size) >= LINE_RATIO * min(mark.box.size)
        has_vanished = is_line and is_lost and not mark.has_moved
        may_be_unseen = thickness < PLAIN_SHARE and (has_stood or has_vanished)
        hold = STANDING_HOLD_S if may_be_unseen else PASSING_HOLD_S
        self._cover(mark.box, mark.first_seen, time, hold)
        if is_line and is_lost and mark.has_moved:
            self._cover(self._surroundings(mark), mark.last_seen, time, 0)

    def _cover(self, box: Box, seen_at: float, until: float, hold: float) -> None:
        start, end = sorted((seen_at, until))
        in_frame = rescaled(box, *self._sizes)
        self._covers.append(Cover(start - hold, end + hold, in_frame, self._sizes[1], seen_at))
