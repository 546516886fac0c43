"""The first reading of a recording, which settles all that is cut and covered."""

import bisect
from array import array
from typing import NamedTuple

import numpy as np

from robustsurg_deploy.description.views import VIEWS
from robustsurg_deploy.scope.geometry import Scope
from robustsurg_deploy.sharing.video.cuts import SLACK_S, kept_frames
from robustsurg_deploy.sharing.video.following import Cover
from robustsurg_deploy.sharing.video.judging import Verdict
from robustsurg_deploy.sharing.video.watching import TextWatch
from robustsurg_deploy.support.arrays import Array, Size
from robustsurg_deploy.video.span import Span


class Outline(NamedTuple):
    """The scope's picture, from one frame that is inside the body until the next outline."""

    since: int  # how many such frames came before
    scope: Scope
    size: Size


class Survey(NamedTuple):
    """The arrays have an entry for each frame. A frame's place in them is its position."""

    indices: Array
    starts: Array
    ends: Array
    views: Array  # places in VIEWS
    doubts: Array
    kept: Array
    outlines: list[Outline]
    covers: list[Cover]

    def positions_in(self, span: Span) -> range:
        first = bisect.bisect_left(self.starts, span.start - SLACK_S)
        if span.end is None:
            return range(first, len(self.starts))
        return range(first, bisect.bisect_left(self.starts, span.end - SLACK_S))


class Surveyor:
    """Give it a recording's verdicts in order."""

    def __init__(self, threads: int | None) -> None:
        self._watch = TextWatch(threads)
        self._rows = array("d")
        self._outlines: list[Outline] = []
        self._last_scope: Scope | None = None
        self._inside_frames = 0

    def add(self, verdict: Verdict) -> None:
        frame, view, doubt, scope = verdict
        end = frame.time + frame.duration
        self._rows.extend((frame.index, frame.time, end, VIEWS.index(view), doubt))
        if view != "inside":
            return
        if scope is not self._last_scope:
            self._last_scope = scope
            in_frame = scope.scaled(frame.reduction)
            self._outlines.append(Outline(self._inside_frames, in_frame, frame.size))
        self._inside_frames += 1
        self._watch(frame)

    def finish(self) -> Survey:
        indices, starts, ends, views, doubts = np.array(self._rows).reshape(-1, 5).T
        return Survey(
            indices=indices.astype(int),
            starts=starts,
            ends=ends,
            views=views.astype(int),
            doubts=doubts,
            kept=kept_frames(views, starts, ends),
            outlines=self._outlines,
            covers=self._watch.covers(),
        )
