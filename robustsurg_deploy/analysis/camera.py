"""How the tissue moved in the picture from one frame to the next, which is the camera's motion."""

import cv2
import numpy as np

from robustsurg_deploy.runtime.result import Result
from robustsurg_deploy.support.arrays import Array, Image

PROBES = (7, 9)  # rows and columns of points that are followed
MIN_POINTS = 6
WINDOW = (15, 15)
STILL = np.eye(2, 3)


class CameraMotion:
    def __init__(self, instrument_ids: list[int]) -> None:
        self._instrument_ids = instrument_ids
        self._past: tuple[Array, Array, Array] | None = None

    def __call__(self, result: Result) -> Array:
        """2x3: takes a point of the previous frame to this one, as a shift, turn and zoom.

        Points are the frame's pixels, stretched across so that they are square.
        """
        assert result.model_input is not None
        detail, past = _detail(result.model_input), self._past
        top, left, bottom, right = result.box
        aspect = float(result.source.pixel_aspect), 1
        scale = np.divide((right - left, bottom - top), detail.shape[::-1])
        to_frame = np.array([scale, np.add((left, top), scale / 2 - 0.5)]) * aspect
        self._past = detail, self._tissue_points(result, detail), to_frame
        if past is None or len(past[1]) < MIN_POINTS:
            return STILL
        moved, status, _ = cv2.calcOpticalFlowPyrLK(past[0], detail, past[1], None, winSize=WINDOW)  # type: ignore[call-overload]
        if (is_found := status.ravel() > 0).sum() < MIN_POINTS:
            return STILL
        before = past[1][is_found] * past[2][0] + past[2][1]
        after = moved[is_found] * to_frame[0] + to_frame[1]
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
