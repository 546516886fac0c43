"""Steady masks: blend each frame's logits with the past, where the past still matches."""

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from robustsurg_deploy.runtime.instruments.finder import instrument_margin
from robustsurg_deploy.support.arrays import Array, Image

MEMORY = 0.6  # the past's weight where it matches perfectly
MATCH_LEVELS = 14.0  # the mean colour difference at which that weight has fallen to 1/e
LOYALTY = 0.2  # logit bonus for a cell's previous class
CUT_LEVELS = 16.0  # a median difference above this is a cut
MAX_GAP_S = 0.5
CHANNEL_MEAN = np.full(3, 1 / 3, np.float32)
MIN_FLOW_SIDE = 40  # that of `tiny`'s logits; a finer flow makes them no steadier


class _Past(NamedTuple):
    small: Image
    grey: Array
    logits: Array
    time: float


class Smoother:
    """Uses no future frame.

    The previous logits are moved along the optical flow, and count only where the previous
    picture, moved likewise, looks like this one. Instruments are thin and quick, so the
    past has no say in whether a cell is one.
    """

    def __init__(self, instrument_ids: Sequence[int] = ()) -> None:
        self._instrument_ids = list(instrument_ids)
        self._flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        self._flow.setFinestScale(0)
        self._past: _Past | None = None

    def __call__(self, picture: Image, logits: Array, time: float) -> Array:
        """`picture` is what the model saw, and `logits` its Kxhxw answer."""
        factor = math.ceil(MIN_FLOW_SIDE / min(logits.shape[1:]))  # whole ones resize quickly
        size = factor * logits.shape[2], factor * logits.shape[1]
        small = cv2.resize(picture, size, interpolation=cv2.INTER_AREA)
        grey = cv2.cvtColor(small, cv2.COLOR_RGB2GRAY)
        if self._past is not None and 0 <= time - self._past.time <= MAX_GAP_S:
            logits = self._blend(small, grey, logits, self._past)
        self._past = _Past(small, grey, logits, time)
        return logits

    def _blend(self, small: Image, grey: Array, logits: Array, past: _Past) -> Array:
        flow = self._flow.calc(grey, past.grey, None)  # type: ignore[call-overload]
        cells = logits.shape[:0:-1]
        difference = cv2.absdiff(small, _moved(past.small, flow))
        difference = cv2.resize(difference, cells, interpolation=cv2.INTER_AREA) @ CHANNEL_MEAN
        if 2 * np.count_nonzero(difference > CUT_LEVELS) > difference.size:
            return logits
        match = np.exp(-((difference / MATCH_LEVELS) ** 2))
        flow = cv2.resize(flow, cells, interpolation=cv2.INTER_AREA)
        flow *= len(flow) / len(grey)
        flow += _grid(*flow.shape[:2])
        expected = np.stack([_sample(plane, flow) for plane in past.logits])
        loyalty = LOYALTY * (expected == expected.max(axis=0))
        blended = logits + match * (MEMORY * (expected - logits) + loyalty.astype(np.float32))
        if ids := self._instrument_ids:
            blended[ids] += instrument_margin(logits, ids) - instrument_margin(blended, ids)
        return blended


@functools.lru_cache(maxsize=8)
def _grid(height: int, width: int) -> Array:
    return np.ascontiguousarray(np.indices((width, height), np.float32).T)


def _sample(plane: Array, positions: Array) -> Array:
    return cv2.remap(plane, positions, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)  # type: ignore[call-overload]


def _moved(picture: Image, flow: Array) -> Image:
    return _sample(picture, flow + _grid(*flow.shape[:2]))
