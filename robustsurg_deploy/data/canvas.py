"""One frame's shapes, as a labelling tool gave them, made into a mask."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import PIL.ExifTags
import PIL.Image
import PIL.ImageOps

from robustsurg_deploy.data.labels import LabelSet
from robustsurg_deploy.data.outlines import fill_polygons, is_traced
from robustsurg_deploy.support.arrays import IGNORE, Array, Mask, Size
from robustsurg_deploy.support.frame_limits import check_frame_size

BACKGROUND = 0
QUARTER_TURNS = range(5, 9)  # the EXIF orientations that swap width and height
SHAPE_TOLERANCE = 0.02  # between the proportions of a picture and those of its resized copy
LEAST_BOX_COVER = 0.5  # of a box or its own class's outline, whichever is smaller
LEAST_BOX_IOU = 0.7  # with the outline of another class, to which it may have been renamed


def orientation_of(picture: Path) -> int:
    with PIL.Image.open(picture) as opened:
        return opened.getexif().get(PIL.ExifTags.Base.Orientation, 1)


def size_from(height: Any, width: Any) -> Size | None:
    """A picture's size as a label file states it, if it does."""
    size = int(float(height or 0)), int(float(width or 0))
    return size if all(size) else None


class Canvas:
    """Takes shapes in pixels of the `stated` size, and gives a mask of the upright `size`.

    A shape that cannot be honoured is a ValueError, to which the reader adds the file's name.
    """

    def __init__(self, picture: Path, size: Size, stated: Size | None = None) -> None:
        self.stated = stated or size
        check_frame_size(*self.stated, f"the size that is stated for {picture}")
        self._size, self._orientation = size, 1
        if not _has_proportions(self.stated, size):
            # Some tools draw on the picture as it is stored, and ignore its EXIF rotation.
            self._size, self._orientation = size[::-1], orientation_of(picture)
            if not (
                self._orientation in QUARTER_TURNS and _has_proportions(self.stated, self._size)
            ):
                raise ValueError(
                    f"they were drawn on {_shown(self.stated)}, but the picture is {_shown(size)}"
                )
        self._scale = np.divide(self._size, self.stated)[::-1]
        self.layer = 0  # of the shapes that are added next; a higher one covers a lower
        self._layers = defaultdict[int, list[tuple[int, Array]]](list)
        self._boxes: list[tuple[int, Array]] = []

    def add_polygons(self, class_id: int, polygons: Sequence[Any]) -> None:
        """The pieces of one object. Each is its x and y in turn, or Nx2."""
        if any(np.size(each) % 2 for each in polygons):
            raise ValueError("a polygon has an odd count of numbers")
        rings = [np.array(each, float).reshape(-1, 2) for each in polygons]
        if not (rings := [ring for ring in rings if len(ring) > 2]):
            raise ValueError(
                "a polygon has fewer than three corners; a box or a line is no outline"
            )
        corners = np.vstack(rings)
        if not np.isfinite(corners).all():
            raise ValueError("a polygon has a corner that is not a number")
        if (corners.min(axis=0) > self.stated[::-1]).any() or (corners.max(axis=0) < 0).any():
            raise ValueError("a polygon lies wholly outside the picture")
        if corners.max() <= 1 and (corners % 1).any():
            raise ValueError("a polygon is smaller than a pixel; its corners must be in pixels")
        inside = fill_polygons([ring * self._scale for ring in rings], self._size)
        self._layers[self.layer].append((class_id, inside))

    def add_ellipse(self, class_id: int, centre: Any, radii: Any, degrees: float = 0) -> None:
        """It is turned clockwise about its centre."""
        angles = np.linspace(0, 2 * np.pi, 180, endpoint=False)
        rim = radii[0] * np.cos(angles) + 1j * radii[1] * np.sin(angles)
        rim *= np.exp(1j * np.radians(degrees))
        self.add_polygons(class_id, [np.stack([rim.real, rim.imag], axis=1) + centre])

    def add_pixels(self, class_id: int, inside: Array) -> None:
        """Booleans of the stated size."""
        fitted = cv2.resize(
            inside.astype(np.uint8), self._size[::-1], interpolation=cv2.INTER_NEAREST_EXACT
        )
        self._layers[self.layer].append((class_id, fitted > 0))

    def add_box(self, class_id: int, box: Any) -> None:
        """Left, top, width and height. It paints nothing, and needs an outline beside it.

        Label Studio makes a box of its own for each outline that it imports. The box of one of
        our drafts needs no outline, since it stays behind when a person deletes a wrong one.
        """
        corners = np.array(box, float).reshape(2, 2).cumsum(axis=0)
        if not np.isfinite(corners).all():
            raise ValueError("a box has a corner that is not a number")
        if not is_traced(corners):
            self._boxes.append((class_id, corners * self._scale))

    def mask(self, labels: LabelSet) -> Mask:
        for class_id, box in self._boxes:
            if class_id != IGNORE and not self._is_outlined(class_id, box):
                raise ValueError(
                    f"'{labels.names[class_id]}' is a box with no outline; outline it or delete it"
                )
        mask = np.zeros(self._size, np.uint8)
        for _, regions in sorted(self._layers.items()):
            for _, inside in regions:
                mask[inside] = BACKGROUND
            mask |= _painted(regions, labels.are_instruments, self._size)
        picture = PIL.Image.fromarray(mask)
        picture.getexif()[PIL.ExifTags.Base.Orientation] = self._orientation
        return np.array(PIL.ImageOps.exif_transpose(picture))

    def _is_outlined(self, class_id: int, box: Array) -> bool:
        for region_class, inside in chain.from_iterable(self._layers.values()):
            bounds = np.reshape(cv2.boundingRect(inside.view(np.uint8)), (2, 2)).cumsum(axis=0)
            shared = (np.minimum(box[1], bounds[1]) - np.maximum(box[0], bounds[0])).clip(0).prod()
            areas = [(each[1] - each[0]).prod() for each in (box, bounds)]
            if region_class == class_id and shared > LEAST_BOX_COVER * min(areas):
                return True
            if shared > LEAST_BOX_IOU * (sum(areas) - shared):
                return True
        return False


def _painted(regions: list[tuple[int, Array]], are_instruments: list[bool], size: Size) -> Mask:
    """Instruments cover the rest, and small regions large ones. Background cuts the larger ones."""
    under, over, unlabelled = np.zeros(size, np.uint8), np.zeros(size, np.uint8), []
    for class_id, inside in sorted(regions, key=lambda each: -np.count_nonzero(each[1])):
        if class_id == IGNORE:
            unlabelled.append(inside)
        elif class_id == BACKGROUND:
            under[inside] = over[inside] = BACKGROUND
        else:
            (over if are_instruments[class_id] else under)[inside] = class_id
    mask = np.where(over > 0, over, under)
    for inside in unlabelled:
        mask[inside] = IGNORE
    return mask


def _has_proportions(first: Size, second: Size) -> bool:
    return (
        min(first) > 0 and abs(first[0] * second[1] / (first[1] * second[0]) - 1) < SHAPE_TOLERANCE
    )


def _shown(size: Size) -> str:
    return f"{size[1]}x{size[0]}"
