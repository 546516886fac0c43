"""Which frames of a recording are cut, given where the scope is in each."""

from collections.abc import Iterator

import numpy as np

from robustsurg_deploy.description.views import VIEWS, View
from robustsurg_deploy.support.arrays import Array

MARGINS_S: dict[View, float] = {"outside": 0.5, "trocar": 0.2, "blank": 0.2}  # on each side
MIN_KEPT_S = 1.0  # less between two cuts is more likely a mistake than a visit to the body
SLACK_S = 1e-3


def runs(flags: Array) -> Iterator[range]:
    """The positions of each unbroken run of True."""
    changes = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    return map(range, changes[::2], changes[1::2])


def kept_frames(views: Array, starts: Array, ends: Array) -> Array:
    """For each frame, whether it stays. `views` index VIEWS, and times are in seconds.

    A frame is cut if any of its time lies in a margin, so a stay always takes its neighbours.
    """
    kept = np.ones(len(views), bool)
    for view, margin in MARGINS_S.items():
        for stay in runs(views == VIEWS.index(view)):
            first = np.searchsorted(ends, starts[stay[0]] - margin + SLACK_S)
            stop = np.searchsorted(starts, ends[stay[-1]] + margin - SLACK_S)
            kept[max(0, min(first, stay.start - 1)) : max(stop, stay.stop + 1)] = False
    is_whole = kept.all()
    for stretch in runs(kept):
        if not is_whole and ends[stretch[-1]] - starts[stretch[0]] < MIN_KEPT_S - SLACK_S:
            kept[stretch.start : stretch.stop] = False
    return kept
