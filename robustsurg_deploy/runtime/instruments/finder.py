"""From a frame's logits to its instruments, by the decoder that suits the network."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import cv2
import numpy as np

from robustsurg_deploy.backends.protocol import NetworkOutputs
from robustsurg_deploy.description.model import ModelDescription
from robustsurg_deploy.runtime.instruments.by_heads import HeadDecoder
from robustsurg_deploy.runtime.instruments.by_mask import decode_by_mask
from robustsurg_deploy.runtime.instruments.decoder import Candidate, Decoder
from robustsurg_deploy.runtime.instruments.grid import Grid
from robustsurg_deploy.runtime.instruments.naming import Namer
from robustsurg_deploy.runtime.instruments.shapes import Shape
from robustsurg_deploy.support.arrays import Array

MAX_GRID = (64, 96)
SURE_CONFIDENCE = 0.8


@dataclass(frozen=True)
class Sighting:
    shape: Shape
    tip: Array
    kind_scores: Array  # a probability for each of the namer's kinds
    head_margin: float | None  # as in `LearntKinds`
    confidence: float
    class_id: int  # the network's commonest one on it
    is_sure: bool  # if not, it counts only where a track expects it


def instrument_margin(logits: Array, class_ids: list[int]) -> Array:
    """By how much the best instrument class leads the best of the others."""
    others = (plane for index, plane in enumerate(logits) if index not in class_ids)
    best = reduce(np.maximum, (logits[index] for index in class_ids))
    return best - reduce(np.maximum, others, np.float32(-1e4))


class Finder:
    def __init__(self, description: ModelDescription) -> None:
        self.class_ids = description.class_ids("instrument")
        self.namer = Namer(description)
        kinds = description.learnt_kinds
        self._decode: Decoder = HeadDecoder(kinds) if kinds else decode_by_mask

    def grid_size(self, logits: Array) -> tuple[int, int]:
        return min(logits.shape[1], MAX_GRID[0]), min(logits.shape[2], MAX_GRID[1])

    def __call__(
        self, logits: Array, outputs: NetworkOutputs, grid: Grid, before: Sequence[Shape] = ()
    ) -> list[Sighting]:
        """Largest first. `before` holds the previous frame's instruments."""
        if not self.class_ids:
            return []
        if logits.shape[1:] != grid.size:
            logits = np.stack([cv2.resize(plane, grid.size[::-1]) for plane in logits])
        margin = instrument_margin(logits, self.class_ids)
        classes = logits[self.class_ids].reshape(len(self.class_ids), -1)
        candidates = self._decode(margin, outputs, grid, before)
        return [self._sighting(each, margin.ravel(), classes) for each in candidates]

    def _sighting(self, candidate: Candidate, margin: Array, classes: Array) -> Sighting:
        cells = candidate.shape.cells
        # The mean of a sigmoid, in a form that cannot overflow.
        confidence = 0.5 + 0.5 * float(np.tanh(margin[cells] / 2).sum()) / len(cells)
        own = classes.take(cells, axis=1)
        wins = (own == own.max(axis=0)).sum(axis=1)
        class_shares = wins / wins.sum()
        return Sighting(
            shape=candidate.shape,
            tip=candidate.tip,
            kind_scores=self.namer.kind_scores(candidate.kinds, class_shares),
            head_margin=candidate.kinds.margin if candidate.kinds else None,
            confidence=confidence,
            class_id=self.class_ids[class_shares.argmax()],
            is_sure=candidate.is_plausible and confidence >= SURE_CONFIDENCE,
        )
