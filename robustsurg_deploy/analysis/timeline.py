"""A summary of a video over time, in memory that does not grow with its length."""

from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from robustsurg_deploy.support.arrays import Array

Content = TypeVar("Content")
MAX_COLUMNS = 400
MAX_KEY_FRAMES = 12


@dataclass(frozen=True)
class KeyFrame(Generic[Content]):
    time: float
    confidence: float
    content: Content


class Timeline(Generic[Content]):
    """Both the columns and the key frames' slots double in length whenever they run out."""

    def __init__(self, classes: int) -> None:
        self.start = 0.0
        self.end = 0.0
        self.column_seconds = 0.02
        self._sums = np.zeros((MAX_COLUMNS, classes + 2))  # shares, unfamiliar, frames
        self._slot_seconds = 0.25
        self._slots: dict[int, KeyFrame[Content]] = {}

    def add(self, time: float, duration: float, shares: Array, is_unfamiliar: bool) -> None:
        if not self._sums[:, -1].any():
            self.start = time
        self.end = time + duration
        while (time - self.start) / self.column_seconds >= MAX_COLUMNS:
            halved = self._sums[0::2] + self._sums[1::2]
            self._sums = np.concatenate([halved, np.zeros_like(halved)])
            self.column_seconds *= 2
        self._sums[int((time - self.start) / self.column_seconds)] += [*shares, is_unfamiliar, 1]

    def offer_key_frame(self, time: float, confidence: float, content: Content) -> None:
        """Each slot keeps its most confident frame."""
        while (time - self.start) / self._slot_seconds >= MAX_KEY_FRAMES:
            by_confidence = sorted(self._slots.items(), key=lambda item: item[1].confidence)
            self._slots = {slot // 2: frame for slot, frame in by_confidence}
            self._slot_seconds *= 2
        slot = int((time - self.start) / self._slot_seconds)
        if slot not in self._slots or confidence > self._slots[slot].confidence + 0.005:
            self._slots[slot] = KeyFrame(time, confidence, content)

    @property
    def key_frames(self) -> list[KeyFrame[Content]]:
        return [self._slots[slot] for slot in sorted(self._slots)]

    def columns(self) -> tuple[Array, Array, Array]:
        """For each column with frames: its start time, mean class shares, share unfamiliar."""
        filled = np.flatnonzero(self._sums[:, -1])
        means = self._sums[filled] / self._sums[filled, -1:]
        return self.start + filled * self.column_seconds, means[:, :-2], means[:, -2]

    def totals(self) -> tuple[int, int, Array]:
        """Frames, unfamiliar frames, and mean class shares."""
        total = self._sums.sum(axis=0)
        return int(total[-1]), int(total[-2]), total[:-2] / max(1, total[-1])
