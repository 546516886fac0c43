"""One instrument in one frame."""

from dataclasses import dataclass, field
from functools import cached_property, reduce

import cv2
import numpy as np

from robustsurg_deploy.runtime.upsampling import FineMask, enlarged, place_in_frame, upsample_argmax
from robustsurg_deploy.scope.geometry import Box
from robustsurg_deploy.support.arrays import Array, Mask, Size

Point = tuple[float, float]  # x, y
NEIGHBOURS = np.ones((3, 3), np.uint8)


class Layout:
    """Shares a mask's instrument pixels out among a frame's instruments, when asked."""

    def __init__(self, owners: Mask, mask: FineMask, class_ids: list[int]) -> None:
        """`owners` is a coarse grid over the box: each instrument's number from 1, or 0."""
        self.owners, self.mask, self.class_ids = owners, mask, class_ids

    def share_out(self, inside: Mask, values: Mask | None = None) -> Mask:
        """For a mask of the box at any size: the number of each pixel's instrument, or 0.

        `values` is a table of what to give in place of each number.
        """
        size: Size = inside.shape[:2]
        grown = cv2.dilate(self.owners, NEIGHBOURS)
        spread = np.where(self.owners > 0, self.owners, grown)
        if (grown != spread).any():  # two touch, and their border should not show the grid
            planes = spread == np.arange(grown.max() + 1)[:, None, None]
            spread = upsample_argmax(planes.astype(np.float32), size)
        fine = enlarged(spread if values is None else cv2.LUT(spread, values), size)
        return fine * reduce(np.logical_or, (inside == each for each in self.class_ids))

    @cached_property
    def numbers(self) -> Mask:
        """`share_out` for the whole frame."""
        box = self.mask.scope.box
        return place_in_frame(self.share_out(box.crop(self.mask())), box, self.mask.size)


@dataclass(frozen=True)
class Instrument:
    name: str
    confidence: float  # that it is an instrument, from 0.5 to 1
    tip: Point  # in the frame's pixels, on the working end
    track: int | None  # the same from frame to frame of a session; None without one
    class_id: int = field(repr=False)  # the commonest one in its mask
    number: int = field(repr=False)  # in the layout
    layout: Layout = field(repr=False, compare=False)
    trail: tuple[Point, ...] = field(default=(), repr=False)  # its latest tips, oldest first
    is_settled: bool = field(default=True, repr=False)  # False while it may be a passing speck

    @cached_property
    def mask(self) -> Array:
        """HxW bool."""
        return self.layout.numbers == self.number

    @cached_property
    def box(self) -> Box:
        """The bounds of its mask."""
        left, top, width, height = cv2.boundingRect(self.mask.view(np.uint8))
        return Box(top, left, top + height, left + width)
