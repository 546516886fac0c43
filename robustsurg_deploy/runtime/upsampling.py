"""From coarse logits to a full-size mask, doing fine work only along class boundaries."""

import functools
import math

import cv2
import numpy as np

from robustsurg_deploy.scope.geometry import Box, Scope
from robustsurg_deploy.support.arrays import Array, Mask, Size

MAX_FACTOR = 24  # past this the rest is nearest-neighbour; it is reached only above 1080p


@functools.lru_cache(maxsize=16)
def _corner_weights(rows: int, columns: int) -> Array:
    """4 x (rows * columns): each corner's bilinear weight at each point of a cell."""
    down, across = ((np.arange(count) + 0.5) / count for count in (rows, columns))
    weights = [np.outer(v, h).ravel() for v in (1 - down, down) for h in (1 - across, across)]
    return np.array(weights, np.float32)


@functools.lru_cache(maxsize=16)
def _corner_places(height: int, width: int) -> Array:
    """(height + 1) x (width + 1) x 4: where each cell's corners lie in a flat plane of logits."""
    places = np.pad(np.arange(height * width).reshape(height, width), 1, mode="edge")
    return np.stack(_corners_of(places), axis=2)


def _corners_of(padded: Array) -> list[Array]:
    return [padded[:-1, :-1], padded[:-1, 1:], padded[1:, :-1], padded[1:, 1:]]


def winning_classes(logits: Array) -> Mask:
    """The argmax over classes. NumPy's own is slow along a first axis."""
    ids = np.arange(len(logits), dtype=np.uint8)[:, None, None]
    loses = logits < logits.max(axis=0)
    return np.maximum(ids, loses * np.uint8(255)).min(axis=0)


def upsample_argmax(logits: Array, size: Size) -> Mask:
    """The argmax of Kxhxw logits resized bilinearly, to within a pixel.

    A cell between four logits that agree has that class throughout. In any other cell, only
    the classes that win a corner compete.
    """
    classes, height, width = logits.shape
    rows, columns = (  # even, so that the half-cell margin is whole
        min(MAX_FACTOR, 2 * math.ceil(full / (2 * coarse)))
        for full, coarse in zip(size, (height, width), strict=True)
    )
    winners = cv2.copyMakeBorder(winning_classes(logits), 1, 1, 1, 1, cv2.BORDER_REPLICATE)
    corners = np.array(_corners_of(winners))
    lowest, highest = corners.min(axis=0), corners.max(axis=0)
    fine = lowest.repeat(columns, axis=1).repeat(rows, axis=0)

    y, x = np.nonzero(lowest != highest)
    at = _corner_places(height, width)[y, x]
    flat = logits.reshape(classes, -1)
    weights = _corner_weights(rows, columns)

    # einsum, not matmul: BLAS would wake threads that then fight the engine's.
    low, high = lowest[y, x, None], highest[y, x, None]
    lead = np.einsum("nc,cp->np", flat[high, at] - flat[low, at], weights)
    cells = low + (high - low) * (lead > 0)
    rivals = corners[:, y, x].T
    junctions = ((rivals != low) & (rivals != high)).any(axis=1)
    if junctions.any():
        rivals = rivals[junctions]
        scores = np.einsum("nrc,cp->npr", flat[rivals[..., None], at[junctions, None]], weights)
        cells[junctions] = np.take_along_axis(rivals, scores.argmax(axis=2), axis=1)
    fine.reshape(height + 1, rows, width + 1, columns)[y, :, x] = cells.reshape(-1, rows, columns)

    fine = fine[rows // 2 : -rows // 2, columns // 2 : -columns // 2]
    return cv2.resize(fine, size[::-1], interpolation=cv2.INTER_NEAREST_EXACT)


def enlarged(cells: Mask, size: Size) -> Mask:
    """By nearest neighbour. Copying whole rows is several times quicker than resizing them."""
    wide = cv2.resize(cells, (size[1], len(cells)), interpolation=cv2.INTER_NEAREST_EXACT)
    return wide[(2 * np.arange(size[0]) + 1) * len(cells) // (2 * size[0])]


def place_in_frame(picture: Array, box: Box, size: Size, fill: float = 0) -> Array:
    if box.size == size:
        return picture
    margins = box.top, size[0] - box.bottom, box.left, size[1] - box.right
    return cv2.copyMakeBorder(picture, *margins, cv2.BORDER_CONSTANT, value=(fill,))


def mask_of_frame(logits: Array, scope: Scope, size: Size) -> Mask:
    """For logits that cover the scope's box. It is 0 outside the scope's picture."""
    inside = scope.cleared(upsample_argmax(logits, scope.box.size))
    return place_in_frame(inside, scope.box, size)


class FineMask:
    """A frame's mask, which is made from the logits only at the sizes that someone asks for."""

    def __init__(self, logits: Array, scope: Scope, size: Size) -> None:
        self.logits = logits
        self.scope = scope
        self.size = size
        self._whole: Mask | None = None

    def whole(self) -> Mask:
        if self._whole is None:
            self._whole = mask_of_frame(self.logits, self.scope, self.size)
        return self._whole

    def inside(self, size: Size) -> Mask:
        """The mask of the scope's box alone, at any size."""
        box = self.scope.box
        if self._whole is not None and size == box.size:
            return box.crop(self._whole)
        return self.scope.cleared(upsample_argmax(self.logits, size))
