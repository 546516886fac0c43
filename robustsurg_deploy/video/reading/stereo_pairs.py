"""Notice that a picture's two halves show the same scene."""

import cv2
import numpy as np

from robustsurg_deploy.support.arrays import Array

SIDE = 48  # of each half, in pixels: so coarse that near and far things shift about alike
MARGIN = 8  # the greatest shift between the eyes; it also keeps the scope's rim out
MIN_CONTRAST = 1.0  # grey levels
MIN_LIKENESS = 0.65  # a correlation


def apparent_packing(grey: Array) -> str | None:
    """The name that `--stereo` has for it, or None for an ordinary picture."""
    step = max(1, min(grey.shape) // (4 * SIDE))
    small = cv2.resize(grey[::step, ::step], (2 * SIDE, 2 * SIDE), interpolation=cv2.INTER_AREA)
    if _likeness(*np.hsplit(small, 2)) > MIN_LIKENESS:
        return "side-by-side"
    if _likeness(*np.vsplit(small, 2)) > MIN_LIKENESS:
        return "top-bottom"
    return None


def _likeness(first: Array, second: Array) -> float:
    """Edges in both directions must match, since stripes make any two halves alike in one."""
    halves = [cv2.resize(h, (SIDE, SIDE), interpolation=cv2.INTER_AREA) for h in (first, second)]
    by_shift = []
    for across, down in (1, 0), (0, 1):
        one, other = (cv2.Sobel(half, cv2.CV_32F, across, down, scale=1 / 8) for half in halves)
        middle = one[MARGIN:-MARGIN, MARGIN:-MARGIN]
        if middle.std() < MIN_CONTRAST:
            return 0
        by_shift.append(cv2.matchTemplate(other[MARGIN:-MARGIN], middle, cv2.TM_CCOEFF_NORMED))
    return float(np.minimum(*by_shift).max())
