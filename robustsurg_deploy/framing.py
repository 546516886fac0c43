"""Find the scope's picture inside black borders, and cut the model's input from it."""

from typing import NamedTuple

import cv2
import numpy as np

from robustsurg_deploy.arrays import Array, Image, Size

PROBE_SIDE = 160  # borders are found on a grid of about this many points along the longer side
MAX_BLACK_LEVEL = 24  # limited-range video read as full range puts black at 16
ABOVE_BLACK = 8
MIN_LIT_SHARE = 0.08  # of the fullest row or column; less is a caption or noise
MIN_SIDE_SHARE = 0.25  # a smaller picture is a dark scene, not a scope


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


def find_picture(frame: Image) -> Box:
    """The bounding box of the lit part of a frame, or the whole frame if it has none."""
    height, width = frame.shape[:2]
    step = max(1, max(height, width) // PROBE_SIDE)
    grid = (max(1, width // step), max(1, height // step))
    probes = cv2.resize(frame, grid, interpolation=cv2.INTER_NEAREST)
    brightness = cv2.medianBlur(_brightness(probes), 3)
    border = sorted(int(brightness[row, column]) for row in (0, -1) for column in (0, -1))[1]
    level = ABOVE_BLACK + (border if border <= MAX_BLACK_LEVEL else 0)
    lit = brightness > level
    left, right = _lit_span(lit.sum(axis=0), frame[::step].swapaxes(0, 1), level)
    top, bottom = _lit_span(lit.sum(axis=1), frame[:, ::step], level)
    return Box(top, left, bottom, right)


def _brightness(pixels: Image) -> Array:
    return np.maximum(np.maximum(pixels[..., 0], pixels[..., 1]), pixels[..., 2])


def _lit_span(lit_probes: Array, lines: Image, level: int) -> tuple[int, int]:
    """The first and last lit line: roughly from the probes' counts, then to the pixel."""
    length, count, least = len(lines), len(lit_probes), MIN_LIT_SHARE * lit_probes.max()
    lit = np.flatnonzero(lit_probes > least)
    if len(lit) < MIN_SIDE_SHARE * count:
        return 0, length

    def dark_lines(margin: Image) -> int:
        return int(((_brightness(margin) > level).sum(axis=1) > least).argmax())

    reach = length // count + 2
    start, stop = max(0, int(lit[0]) - 1) * length // count, (int(lit[-1]) + 1) * length // count
    start += dark_lines(lines[start : start + reach])
    return start, stop - dark_lines(lines[start:stop][::-1][:reach])


class SteadyFraming:
    """Follows the picture through a video: grows at once, shrinks only after `patience` frames.

    A dark moment therefore does not zoom the model in, and jitter does not move its input.
    """

    def __init__(self, patience: int = 25, tolerance: float = 0.015) -> None:
        self._patience, self._tolerance = patience, tolerance
        self._shape: tuple[int, ...] = ()
        self._box = Box(0, 0, 0, 0)
        self._smaller: list[Box] = []

    def update(self, frame: Image) -> Box:
        found = find_picture(frame)
        slack = self._tolerance * max(frame.shape[:2])
        grown = _union([found, self._box])
        if frame.shape != self._shape:
            self._shape, self._box, self._smaller = frame.shape, found, []
        elif _distance(grown, self._box) > slack:
            self._box, self._smaller = grown, []
        elif _distance(found, self._box) <= 2 * slack:
            self._smaller = []
        else:
            self._smaller.append(found)
            if len(self._smaller) >= self._patience:
                self._box, self._smaller = _union(self._smaller), []
        return self._box


def _union(boxes: list[Box]) -> Box:
    tops, lefts, bottoms, rights = zip(*boxes, strict=True)
    return Box(min(tops), min(lefts), max(bottoms), max(rights))


def _distance(first: Box, second: Box) -> int:
    return max(abs(a - b) for a, b in zip(first, second, strict=True))


def fit_to_input(picture: Image, size: Size) -> Image:
    """Resize by averaging four bilinear samples a pixel: near area quality, far quicker."""
    height, width = size
    if picture.shape[:2] == size:
        return np.ascontiguousarray(picture)
    doubled = cv2.resize(picture, (2 * width, 2 * height), interpolation=cv2.INTER_LINEAR)
    return cv2.resize(doubled, (width, height), interpolation=cv2.INTER_AREA)
