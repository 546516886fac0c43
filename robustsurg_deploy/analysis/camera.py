"""How the tissue moved in the picture from one frame to the next, which is the camera's motion."""

from typing import NamedTuple

import cv2
import numpy as np

from robustsurg_deploy.runtime.result import Result
from robustsurg_deploy.support.arrays import Array, Image

PROBES = (7, 9)  # rows and columns of points that are followed
MIN_POINTS = 6
WINDOW = (15, 15)
STILL = np.eye(2, 3)


class _View(NamedTuple):
    detail: Array
    points: Array  # on tissue, in `detail`
    scale: Array  # with `shift`, takes such points to the frame
    shift: Array


class CameraMotion:
    def __init__(self, instrument_ids: list[int]) -> None:
        self._instrument_ids = instrument_ids
        self._past: _View | None = None

    def __call__(self, result: Result) -> Array:
        """2x3: takes a point of the previous frame to this one, as a shift, turn and zoom.

        Points are the frame's pixels, stretched across so that they are square.
        """
        assert result.model_input is not None
        detail = _detail(result.model_input)
        past = self._past
        top, left, bottom, right = result.box
        aspect = float(result.source.pixel_aspect), 1
        scale = np.divide((right - left, bottom - top), detail.shape[::-1])
        shift = np.add((left, top), scale / 2 - 0.5)
        now = _View(detail, self._tissue_points(result, detail), scale * aspect, shift * aspect)
        self._past = now
        if past is None or len(past.points) < MIN_POINTS:
            return STILL
        moved, status, _ = cv2.calcOpticalFlowPyrLK(
            past.detail, detail, past.points, None, winSize=WINDOW
        )  # type: ignore[call-overload]
        is_found = status.ravel() > 0
        if is_found.sum() < MIN_POINTS:
            return STILL
        before = past.points[is_found] * past.scale + past.shift
        after = moved[is_found] * now.scale + now.shift
        motion = cv2.estimateAffinePartial2D(before, after, method=cv2.LMEDS)[0]
        return STILL if motion is None else motion

    def _tissue_points(self, result: Result, detail: Array) -> Array:
        """Away from instruments and from the rim, both of which move with the camera."""
        assert result.model_input is not None
        size = detail.shape[0] // 4, detail.shape[1] // 4
        is_tissue = ~np.isin(result.mask_inside(size), self._instrument_ids)
        is_tissue &= cv2.resize(result.model_input, size[::-1])[..., 0] > 32
        clear = cv2.erode(result.scope.cleared(is_tissue.astype(np.uint8)), np.ones((5, 5)))
        cells = (np.indices(PROBES).reshape(2, -1).T + 1) / np.add(PROBES, 1) * size
        rows, columns = cells.astype(int).T
        return (4 * cells[clear[rows, columns] > 0, ::-1]).astype(np.float32)


def _detail(picture: Image) -> Array:
    """At half size, without the broad shading of the scope's own light."""
    grey = cv2.resize(picture[..., 1], None, None, 0.5, 0.5, cv2.INTER_AREA)
    return cv2.addWeighted(grey, 2, cv2.blur(grey, (15, 15)), -2, 128)
