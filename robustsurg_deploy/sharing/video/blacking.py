"""Black out, in each frame of a surveyed recording, all that may not stay."""

import bisect
import functools
from collections.abc import Sequence

import cv2
import numpy as np

from robustsurg_deploy.description.views import VIEWS
from robustsurg_deploy.scope.geometry import Box, Scope
from robustsurg_deploy.sharing.covering import covered, kept_mask
from robustsurg_deploy.sharing.video.survey import Survey
from robustsurg_deploy.support.arrays import Array, Size
from robustsurg_deploy.video.frame import Frame, YuvFrame
from robustsurg_deploy.video.planes import Planes

# A followed outline takes in a menu at once, and lets go of it 25 frames later. So only what
# is in the outline for this many frames before and after is the scope's picture.
SETTLING_FRAMES = 30


class Blacker:
    def __init__(self, survey: Survey, hidden: Sequence[Box]) -> None:
        self._survey = survey
        self._hidden = tuple(hidden)
        self._inside_before = np.cumsum(survey.views == VIEWS.index("inside")) - 1
        self._cover_times = np.array([cover[:2] for cover in survey.covers]).reshape(-1, 2).T
        self._masks = functools.lru_cache(maxsize=1)(_masks)

    def __call__(self, frame: Frame, position: int) -> Frame:
        """All black for a frame that is cut."""
        size = frame.size
        scopes = self._scopes(position, size) if self._survey.kept[position] else ()
        masks = self._masks(size, scopes, self._hidden + self._text(frame))
        if not isinstance(frame, YuvFrame):
            return frame.with_picture(covered(frame.pixels, masks[0]))
        planes = frame.planes
        black = planes.coded(np.zeros((1, 1, 3), np.uint8)).ravel()
        layers = zip((planes.y, planes.u, planes.v), (*masks, masks[1]), black, strict=True)
        y, u, v = (cv2.copyTo(each, kept, np.full_like(each, fill)) for each, kept, fill in layers)
        return frame.with_picture(Planes(y, u, v, planes.colour_space, planes.colour_range))

    def _scopes(self, position: int, size: Size) -> tuple[Scope, ...]:
        outlines = self._survey.outlines
        first, last = (
            bisect.bisect(outlines, self._inside_before[position] + step, key=lambda o: o.since)
            for step in (-SETTLING_FRAMES, SETTLING_FRAMES)
        )
        return tuple(each.scope for each in outlines[max(0, first - 1) : last] if each.size == size)

    def _text(self, frame: Frame) -> tuple[Box, ...]:
        starts, ends = self._cover_times
        due = np.flatnonzero((starts <= frame.time) & (frame.time <= ends))
        covers = (self._survey.covers[each] for each in due)
        return tuple(cover.box for cover in covers if cover.size == frame.size)


def _masks(size: Size, scopes: tuple[Scope, ...], hidden: tuple[Box, ...]) -> tuple[Array, Array]:
    """What may stay, at the frame's size and at that of its colour planes."""
    masks = [kept_mask(size, scope, hidden) for scope in scopes] or [np.zeros(size, np.uint8)]
    kept = functools.reduce(np.minimum, masks)
    whole_cells = cv2.erode(kept, np.ones((2, 2), np.uint8), anchor=(0, 0))
    return kept, np.ascontiguousarray(whole_cells[::2, ::2])
