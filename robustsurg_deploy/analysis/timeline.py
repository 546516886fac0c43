"""A summary of a video over time, in memory that grows only with its changes of view."""

import numpy as np

from robustsurg_deploy.analysis.first_pass import Observation
from robustsurg_deploy.analysis.view_spans import ViewSpans
from robustsurg_deploy.support.arrays import Array

MAX_COLUMNS = 400


class Timeline:
    """The columns double in length whenever they run out."""

    def __init__(self, classes: int) -> None:
        self.start = 0.0
        self.end = 0.0
        self.frames = 0
        self.unfamiliar_frames = 0
        self.usable_frames = 0
        self.seconds = 0.0  # that its frames last, which leaves out a lost feed
        self.usable_seconds = 0.0
        self.views = ViewSpans()
        self.column_seconds = 0.02
        self._sums = np.zeros((MAX_COLUMNS, classes + 2))  # shares, usable frames, frames

    def add(self, frame: Observation, is_usable: bool) -> None:
        if not self.frames:
            self.start = frame.time
        self.end = frame.end
        self.frames += 1
        self.unfamiliar_frames += frame.familiar is False
        self.seconds += frame.seconds
        self.views.add(frame)
        while (frame.time - self.start) / self.column_seconds >= MAX_COLUMNS:
            halved = self._sums[0::2] + self._sums[1::2]
            self._sums = np.concatenate([halved, np.zeros_like(halved)])
            self.column_seconds *= 2
        column = self._sums[int((frame.time - self.start) / self.column_seconds)]
        column[-1] += 1
        if is_usable:
            column[:-1] += (*frame.shares, 1)
            self.usable_frames += 1
            self.usable_seconds += frame.seconds

    def columns(self) -> tuple[Array, Array, Array]:
        """For each column with frames: its start time, mean class shares, share not usable."""
        filled = np.flatnonzero(self._sums[:, -1])
        sums = self._sums[filled]
        shares = sums[:, :-2] / sums[:, -2:-1].clip(1)
        return self.start + filled * self.column_seconds, shares, 1 - sums[:, -2] / sums[:, -1]

    def mean_shares(self) -> list[float | None]:
        """Over the usable frames."""
        totals = self._sums[:, :-2].sum(axis=0).tolist()
        count = self.usable_frames
        return [round(total / count, 4) if count else None for total in totals]
