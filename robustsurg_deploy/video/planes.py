"""A large picture as its decoder left it, so that no full-size RGB copy need be made."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, replace

import cv2
import numpy as np

from robustsurg_deploy.support.arrays import Array, Image

BT709, BT601, LIMITED_RANGE, FULL_RANGE = 1, 6, 1, 2  # FFmpeg's numbers
MIN_PLANES_HEIGHT = 720  # from here on, half the size still has more detail than a model takes in
RED_AND_BLUE_WEIGHTS = {BT601: (0.299, 0.114), BT709: (0.2126, 0.0722)}


@functools.cache
def _matrices(colour_space: int, colour_range: int) -> tuple[Array, Array]:
    """3x4 each: from RGB to YUV, and back."""
    red, blue = RED_AND_BLUE_WEIGHTS[colour_space]
    luma = np.array([red, 1 - red - blue, blue])
    rows = np.array([luma, ([0, 0, 1] - luma) / (2 - 2 * blue), ([1, 0, 0] - luma) / (2 - 2 * red)])
    is_full = colour_range == FULL_RANGE
    forward = np.eye(4)
    forward[:3, :3] = rows if is_full else rows * [[219], [224], [224]] / 255
    forward[:3, 3] = 0 if is_full else 16, 128, 128
    return forward[:3], np.linalg.inv(forward)[:3]


@dataclass(frozen=True, eq=False)
class Planes:
    """8-bit 4:2:0 with even sides."""

    y: Array
    u: Array
    v: Array
    colour_space: int = BT601
    colour_range: int = LIMITED_RANGE
    convert: Callable[[], Image] | None = None  # the decoder's own conversion

    @classmethod
    def of(
        cls, rgb: Image, colour_space: int = BT601, colour_range: int = LIMITED_RANGE
    ) -> "Planes":
        """An odd side grows by one pixel."""
        odd_rows, odd_columns = (side % 2 for side in rgb.shape[:2])
        if odd_rows or odd_columns:
            rgb = cv2.copyMakeBorder(rgb, 0, odd_rows, 0, odd_columns, cv2.BORDER_REPLICATE)
        height, width = rgb.shape[:2]
        if (colour_space, colour_range) != (BT601, LIMITED_RANGE):  # the one that OpenCV knows
            y, *colour = cv2.split(cv2.transform(rgb, _matrices(colour_space, colour_range)[0]))
            u, v = (cv2.resize(each, None, None, 0.5, 0.5, cv2.INTER_AREA) for each in colour)
            return cls(y, u, v, colour_space, colour_range)
        packed = cv2.cvtColor(rgb, cv2.COLOR_RGB2YUV_I420)
        return cls(packed[:height], *packed[height:].reshape(2, height // 2, width // 2))

    def to_rgb(self) -> Image:
        if self.convert:
            return self.convert()
        return self._rgb(self.y, *(each.repeat(2, 0).repeat(2, 1) for each in (self.u, self.v)))

    @functools.cached_property
    def half_size(self) -> Image:
        """RGB at the size of the colour planes."""
        luma = cv2.resize(self.y, self.u.shape[::-1], interpolation=cv2.INTER_AREA)
        return self._rgb(luma, self.u, self.v)

    def _rgb(self, *planes: Array) -> Image:
        return cv2.transform(cv2.merge(planes), _matrices(self.colour_space, self.colour_range)[1])

    def coded(self, rgb: Image) -> Array:
        """Any HxWx3 colours, as the YUV values that these planes would hold."""
        return cv2.transform(rgb, _matrices(self.colour_space, self.colour_range)[0])

    def copy(self) -> "Planes":
        return replace(self, y=self.y.copy(), u=self.u.copy(), v=self.v.copy(), convert=None)
