"""Clean stills that are made to be passed on."""

import functools
from collections.abc import Sequence

import cv2
import numpy as np

from robustsurg_deploy.runtime.result import Result
from robustsurg_deploy.runtime.segmenter import Segmenter
from robustsurg_deploy.scope.finding import find_scope
from robustsurg_deploy.scope.geometry import Box
from robustsurg_deploy.sharing.covering import kept_mask
from robustsurg_deploy.sharing.panels import find_panels
from robustsurg_deploy.sharing.text import FULL_SIDE, TextFinder
from robustsurg_deploy.support.arrays import Array, Image, Size
from robustsurg_deploy.weights import DEFAULT_MODEL

PAGE_SIDE = 1280  # twice the width of a page's pictures
SAME_PLACE = 0.5  # of the larger box's area
SAME_STROKES = 0.3  # the correlation of two boxes' fine detail


class InsideCheck:
    """Whether a result is from inside the body. The bundled model says if its own cannot tell."""

    def __init__(self, threads: int | None) -> None:
        self._threads = threads

    def __call__(self, result: Result) -> bool:
        return (result if result.view else self._bundled(result.frame)).is_inside

    @functools.cached_property
    def _bundled(self) -> Segmenter:
        return Segmenter(DEFAULT_MODEL, "openvino", threads=self._threads)


def kept_of(frame: Image, hidden: Sequence[Box]) -> Array:
    """It finds the scope's picture itself, since a model may be shown the whole frame."""
    return kept_mask(frame.shape[:2], find_scope(frame), hidden)


class Sightings:
    """The text and panels in some frames of one recording. Show it all of them, and then ask."""

    def __init__(self, threads: int | None, side: int = FULL_SIDE) -> None:
        self._find_text = TextFinder(threads, side)
        self._seen: dict[Size, list[tuple[int, Box, Array]]] = {}
        self._count = 0

    def look_at(self, frame: Image) -> None:
        self._count += 1
        boxes = [*self._find_text(frame), *find_panels(frame)]
        seen = self._seen.setdefault(frame.shape[:2], [])
        seen += [(self._count, box, _strokes(box.crop(frame))) for box in boxes]

    def hidden_in(self, frame: Image) -> list[Box]:
        """Every place that held something twice, and each other one that looks the same here.

        So a clock is covered where glare hid it from the detector, and the writing on an
        instrument leaves no black box in frames that it is not in.
        """
        seen = self._seen.get(frame.shape[:2], [])
        hidden = (
            box
            for number, box, strokes in seen
            if any(other != number and _is_same_place(box, each) for other, each, _ in seen)
            or _are_alike(strokes, _strokes(box.crop(frame)))
        )
        return list(dict.fromkeys(hidden))


def _strokes(patch: Image) -> Array:
    grey = cv2.cvtColor(patch, cv2.COLOR_RGB2GRAY).astype(np.float32)
    return (grey - cv2.GaussianBlur(grey, (0, 0), 2)).clip(-127, 127).astype(np.int8)


def _are_alike(first: Array, second: Array) -> bool:
    """Always true of a patch and itself."""
    a, b = (each.ravel().astype(np.float64) for each in (first, second))
    return bool(a @ b >= SAME_STROKES * np.linalg.norm(a) * np.linalg.norm(b))


def _is_same_place(first: Box, second: Box) -> bool:
    down = min(first.bottom, second.bottom) - max(first.top, second.top)
    across = min(first.right, second.right) - max(first.left, second.left)
    larger = max(box.size[0] * box.size[1] for box in (first, second))
    return down > 0 and down * across >= SAME_PLACE * larger
