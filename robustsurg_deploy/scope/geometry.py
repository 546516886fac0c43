"""Where the scope's picture lies in a frame."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from robustsurg_deploy.support.arrays import Array, Size


class Box(NamedTuple):
    """Pixel bounds; bottom and right are exclusive."""

    top: int
    left: int
    bottom: int
    right: int

    @classmethod
    def whole(cls, frame: Array) -> "Box":
        return cls(0, 0, frame.shape[0], frame.shape[1])

    @property
    def size(self) -> Size:
        return self.bottom - self.top, self.right - self.left

    def crop(self, frame: Array) -> Array:
        return frame[self.top : self.bottom, self.left : self.right]

    def scaled(self, factor: float) -> "Box":
        return Box(*(round(factor * side) for side in self))


@dataclass(frozen=True, eq=False)
class Scope:
    box: Box
    outline: Array | None = None  # Nx2 (x, y), convex, in the frame; None if it fills the box
    hides: bool = False  # the box holds something besides the picture and black

    @property
    def corners(self) -> Array:
        top, left, bottom, right = self.box
        square = [(left, top), (right, top), (right, bottom), (left, bottom)]
        return np.array(square, np.float32) if self.outline is None else self.outline

    def scaled(self, factor: float) -> "Scope":
        outline = None if self.outline is None else factor * self.outline
        return Scope(self.box.scaled(factor), outline, self.hides)

    def cleared(self, covering: Array) -> Array:
        """Zero, in place, what is outside the outline in an array of any size over the box."""
        if self.outline is not None:
            height, width = covering.shape[:2]
            scale = np.divide((width, height), self.box.size[::-1])
            inner = ((self.outline - (self.box.left, self.box.top)) * scale - 0.5).round()
            reach = max(height, width)
            outer = np.array([(-1, -1), (2, -1), (2, 2), (-1, 2)]) * reach
            cv2.fillPoly(covering, [outer.astype(np.int32), inner.astype(np.int32)], (0, 0, 0))
        return covering


def hull_of(points: Array) -> Array:
    return cv2.convexHull(points.astype(np.float32))[:, 0]
