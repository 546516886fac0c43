"""What both ways of finding instruments take and give."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from robustsurg_deploy.backends.protocol import NetworkOutputs
from robustsurg_deploy.runtime.instruments.grid import Grid
from robustsurg_deploy.runtime.instruments.shapes import Shape
from robustsurg_deploy.support.arrays import Array

MIN_PLAUSIBLE = 0.008  # an instrument's area, in squares of the picture's width


@dataclass(frozen=True)
class LearntKinds:
    scores: Array  # a probability for each of the network's kinds
    margin: float  # the log odds that the cells which gave them are of an instrument at all


@dataclass(frozen=True)
class Candidate:
    shape: Shape
    tip: Array
    kinds: LearntKinds | None  # if the network has any
    is_plausible: bool  # as an instrument, by its size and form


class Decoder(Protocol):
    def __call__(
        self, margin: Array, outputs: NetworkOutputs, grid: Grid, before: Sequence[Shape]
    ) -> list[Candidate]:
        """Largest first.

        `margin` is, for each cell, the log odds that it is of an instrument. `before` holds the
        previous frame's instruments.
        """
