"""Which instrument each pixel belongs to."""

from functools import cached_property, reduce

import cv2
import numpy as np

from robustsurg_deploy.runtime.upsampling import FineMask, enlarged, place_in_frame, upsample_argmax
from robustsurg_deploy.support.arrays import Mask, Size

NEIGHBOURS = np.ones((3, 3), np.uint8)


class InstanceMap:
    """Holds each instrument's number, from 1, on a mask's instrument pixels, and 0 elsewhere."""

    def __init__(self, coarse: Mask, mask: FineMask, class_ids: list[int]) -> None:
        """`coarse` holds the numbers on a grid over the box. `class_ids` are the instruments'."""
        self.coarse = coarse
        self.class_ids = class_ids
        self.mask = mask

    def over(self, inside: Mask, values: Mask | None = None) -> Mask:
        """For a mask of the box at any size. `values` is a table of what to give for a number."""
        size: Size = inside.shape[:2]
        grown = cv2.dilate(self.coarse, NEIGHBOURS)
        numbers = np.where(self.coarse > 0, self.coarse, grown)
        if (grown != numbers).any():  # two touch, and their border should not show the grid
            planes = numbers == np.arange(grown.max() + 1)[:, None, None]
            numbers = upsample_argmax(planes.astype(np.float32), size)
        if values is not None:
            numbers = cv2.LUT(numbers, values)
        is_instrument = reduce(np.logical_or, (inside == each for each in self.class_ids))
        return enlarged(numbers, size) * is_instrument

    @cached_property
    def whole(self) -> Mask:
        """At the frame's size."""
        box = self.mask.scope.box
        inside = self.over(box.crop(self.mask.whole()))
        return place_in_frame(inside, box, self.mask.size)
