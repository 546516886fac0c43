"""Something to draw on: an RGB picture, or a video's planes, in the same few strokes."""

import cv2
import numpy as np

from robustsurg_deploy.description.classes import Colour
from robustsurg_deploy.scope.geometry import Box
from robustsurg_deploy.support.arrays import Array, Image, Mask
from robustsurg_deploy.video.planes import Planes

PANEL_OPACITY = 0.85
SHIFT = 3  # bits of a coordinate that are its fraction


class Canvas:
    """Draws in place. Positions are in the frame's pixels, and colours are RGB."""

    def __init__(self, picture: Image | Planes) -> None:
        self._planes = picture if isinstance(picture, Planes) else None
        # Each array, and how many of the frame's pixels one of its own spans.
        self._layers = (
            [(picture.y, 1), (picture.u, 2), (picture.v, 2)]
            if isinstance(picture, Planes)
            else [(picture, 1)]
        )
        self.size = self._layers[0][0].shape[:2]
        self.reduction = self._layers[-1][1]  # of what `paint` takes

    def _by_layer(self, rgb: Image) -> list[Array]:
        return list(cv2.split(self._planes.coded(rgb))) if self._planes else [rgb]

    def paint(
        self, box: Box, slots: Mask, edges: Mask | None, colours: Array, opacity: float
    ) -> None:
        """`slots` index 256x1x3 `colours` over the box, 0 for none. `edges` are painted solid."""
        for (layer, step), table in zip(self._layers, self._by_layer(colours), strict=True):
            target = box.scaled(1 / step).crop(layer)
            fill = cv2.applyColorMap(slots, table) if layer.ndim == 3 else cv2.LUT(slots, table)
            if step == self.reduction:
                _blend(target, fill, slots, edges, opacity)
                continue
            wide = _widened(fill), _widened(slots), None if edges is None else _widened(edges)
            for rows in target[0::2], target[1::2]:
                _blend(rows, *wide, opacity)

    def stamp(self, panel: Image, top: int, left: int) -> None:
        """A panel with even sides, moved inside the frame and cut to it."""
        top, left = (
            max(0, min(start, full - side)) // self.reduction * self.reduction
            for start, full, side in zip((top, left), self.size, panel.shape, strict=False)
        )
        for (layer, step), coded in zip(self._layers, self._by_layer(panel), strict=True):
            coded = cv2.resize(coded, None, None, 1 / step, 1 / step, cv2.INTER_AREA)
            behind = layer[top // step :, left // step :][: coded.shape[0], : coded.shape[1]]
            coded = coded[: behind.shape[0], : behind.shape[1]]
            behind[:] = cv2.addWeighted(behind, 1 - PANEL_OPACITY, coded, PANEL_OPACITY, 0)

    def stroke(self, points: Array, colour: Colour, width: float) -> None:
        """A line with round ends through Nx2 points (x, y). One point makes a disc."""
        inks = self._by_layer(np.array([[colour]], np.uint8))
        for (layer, step), ink in zip(self._layers, inks, strict=True):
            fixed = (
                (np.vstack([points, points[-1:]]) * (1 << SHIFT) / step).round().astype(np.int32)
            )
            thickness = max(1, round(width / step))
            cv2.polylines(
                layer, [fixed], False, ink.ravel().tolist(), thickness, cv2.LINE_AA, SHIFT
            )


def _widened(plane: Array) -> Array:
    return cv2.merge([plane, plane]).reshape(len(plane), -1)


def _blend(target: Array, fill: Array, slots: Mask, edges: Mask | None, opacity: float) -> None:
    cv2.copyTo(cv2.addWeighted(target, 1 - opacity, fill, opacity, 0), slots, target)
    if edges is not None:
        cv2.copyTo(fill, edges, target)
