"""Find where and when a video shows an inset or a panel, such as a room's camera in a corner."""

import math

from robustsurg_deploy.scope.geometry import Box
from robustsurg_deploy.sharing.panels import find_panels
from robustsurg_deploy.sharing.video.boxes import is_within, rescaled
from robustsurg_deploy.sharing.video.following import STANDING_HOLD_S, Cover
from robustsurg_deploy.sharing.video.strokes import Glimpse

LOOK_EVERY_S = 0.5
SAME_PIXELS = 2


class InsetWatch:
    """An inset counts once it is seen twice in one place, which a level instrument is not."""

    def __init__(self, covers: list[Cover]) -> None:
        """It adds to `covers`."""
        self._covers = covers
        self._looked_at = -math.inf
        self._seen: list[tuple[float, Box]] = []

    def __call__(self, glimpse: Glimpse) -> None:
        now = glimpse.time
        if now < self._looked_at + LOOK_EVERY_S:
            return
        self._looked_at = now
        earlier = [(time, box) for time, box in self._seen if now - time <= STANDING_HOLD_S]
        found = find_panels(glimpse.pixels)
        self._seen = earlier + [(now, box) for box in found]
        for box in found:
            if times := [time for time, other in earlier if _is_same(box, other)]:
                span = times[0] - STANDING_HOLD_S, now + STANDING_HOLD_S
                in_frame = rescaled(box, glimpse.size, glimpse.frame_size)
                self._covers.append(Cover(*span, in_frame, glimpse.frame_size, now))


def _is_same(first: Box, second: Box) -> bool:
    return is_within(first, second, SAME_PIXELS) and is_within(second, first, SAME_PIXELS)
