"""Find pictures that are near copies, as frames of one still scene are."""

import functools
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np

from robustsurg_deploy.support.arrays import Array, Image
from robustsurg_deploy.support.errors import InputError
from robustsurg_deploy.support.pictures import read_image

MAX_COMPARED = 5000
SIDE, MARGIN, BLUR = 32, 3, 1.5  # in cells of a thumbnail; text is mostly in its margin
DARK = 24  # up to this grey level is the border around a scope's picture
FAINT = 0.02  # contrast, as a share of brightness, that may be noise
ALIKE = 0.56  # frames of different operations reach 0.53 when they show the same menu
SAME = 0.9  # one frame, saved twice or under another light


def near_copies(paths: Sequence[Path]) -> Iterator[tuple[int, int, float]]:
    """Pairs of places in `paths`, each with its likeness, which is 1 at most."""
    with ThreadPoolExecutor() as pool:
        patterns = np.array(list(pool.map(lambda p: _pattern_in(p, p.stat().st_mtime_ns), paths)))
    for first, row in enumerate(patterns @ patterns.T):
        for second in np.flatnonzero(row[:first] > ALIKE):
            yield int(second), first, float(row[second])


@functools.lru_cache(MAX_COMPARED)
def _pattern_in(path: Path, modified: int) -> Array:
    try:
        return pattern_of(read_image(path))
    except InputError:  # the check of the data names it, with all other faults
        return np.zeros(2 * SIDE * SIDE, np.float32)


def pattern_of(image: Image) -> Array:
    """A unit vector of where the picture is brighter and redder than its surroundings.

    Exposure, the border and the fall of light towards the rim are left out, because they are
    alike in all operations. A blank picture gives zeros.
    """
    small = cv2.resize(image, (SIDE, SIDE), interpolation=cv2.INTER_AREA).astype(np.float32)
    is_lit = np.zeros((SIDE, SIDE), np.float32)
    inner = np.s_[MARGIN:-MARGIN, MARGIN:-MARGIN]
    is_lit[inner] = cv2.erode((small.max(axis=2) > DARK).astype(np.uint8), np.ones((5, 5)))[inner]
    logs = np.log(small + 16)
    values = np.dstack([logs.mean(axis=2), 2 * (logs[..., 0] - logs[..., 1])])
    weights = np.dstack([is_lit] * 2)
    sums, counts = (cv2.GaussianBlur(each, (0, 0), BLUR) for each in (values * weights, weights))
    contrast = ((values - sums / (counts + 1e-6)) * weights).ravel()
    pattern = np.sign(contrast) * np.sqrt(np.abs(contrast)) * (np.abs(contrast) > FAINT)
    return np.asarray(pattern / (np.linalg.norm(pattern) + 1e-6), np.float32)
