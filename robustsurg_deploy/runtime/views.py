"""Whether the scope is inside the body, in a trocar or outside, or there is no picture."""

import base64

import cv2
import numpy as np

from robustsurg_deploy.description.views import PROBED_VIEWS, View, ViewProbe
from robustsurg_deploy.runtime.doubt import Doubt
from robustsurg_deploy.support.arrays import Array, Image

CELLS = 32, 20  # across and down
SAMPLES = 8  # along a cell's side, whose mean evens out a dead input's noise
FLAT_LEVELS = 6
FLAT_SHARE = 0.85  # the rest may hold a message or an icon
DOUBT_RATE = 4  # seconds that coming back takes, for each second away
MAX_DOUBT_S = 0.4


def is_blank(picture: Image) -> bool:
    """Whether nearly all of it has one colour, or is noise about one."""
    across, down = CELLS
    samples = cv2.resize(
        picture, (SAMPLES * across, SAMPLES * down), interpolation=cv2.INTER_NEAREST
    )
    cells = cv2.resize(samples, CELLS, interpolation=cv2.INTER_AREA)
    count = across * down
    median = np.sort(cells.reshape(count, 3), axis=0, kind="stable")[count // 2].astype(float)
    flat = cv2.inRange(cells, median - FLAT_LEVELS, median + FLAT_LEVELS)
    return cv2.countNonZero(flat) >= FLAT_SHARE * count


def decoded_layer(encoded: str, outputs: int) -> Array:
    return np.frombuffer(base64.b64decode(encoded), "<f4").reshape(-1, outputs)


def _apply(layer: Array, values: Array) -> Array:
    return np.einsum("...i,io->...o", values, layer[:-1]) + layer[-1]


class ViewFinder:
    def __init__(self, probe: ViewProbe) -> None:
        self._hidden = decoded_layer(probe.hidden, probe.width)
        self._output = decoded_layer(probe.output, len(PROBED_VIEWS))

    def scores(self, statistics: Array) -> Array:
        """For each of PROBED_VIEWS, from one vector or a stack. The highest wins."""
        return _apply(self._output, np.maximum(_apply(self._hidden, statistics), 0))

    def __call__(self, picture: Image, statistics: Array) -> View:
        if is_blank(picture):
            return "blank"
        scores = self.scores(statistics)
        return PROBED_VIEWS[scores.argmax()] if np.isfinite(scores).all() else "outside"


class SteadyView:
    """A video's views. A step out of the body counts at once, and a step back takes a moment."""

    def __init__(self) -> None:
        self._may_be_away = Doubt(DOUBT_RATE, MAX_DOUBT_S)
        self._may_be_in_trocar = Doubt(DOUBT_RATE, MAX_DOUBT_S)
        self._last_away: View = "outside"

    def __call__(self, view: View | None, time: float) -> View | None:
        if view == "outside" or view == "blank":
            self._last_away = view
        may_be_in_trocar = self._may_be_in_trocar(view == "trocar", time)
        if self._may_be_away(view == self._last_away, time):
            return self._last_away
        return "trocar" if may_be_in_trocar else view
