"""Cues that are cheap enough for every frame, and say where the text detector should look.

Letters are rows of upright strokes. Glints on wet tissue are too, but they were near by a frame
earlier, and they do not stay on the same pixels.
"""

import cv2
import numpy as np

from robustsurg_deploy.scope.geometry import Box
from robustsurg_deploy.support.arrays import Array, Image
from robustsurg_deploy.video.frame import Frame

WORKING_SIDE = 960  # all lengths here are in pixels of a frame that is no larger
CONTRAST = 25  # of a stroke, in grey levels
NEAR = np.ones((5, 5), np.uint8)
LETTER_GAP = np.ones((3, 13), np.uint8)
SHORTEST_WORD = np.ones((5, 29), np.uint8)
MIN_STROKE_PIXELS = 20
STILL_SHARE = 0.6  # of a text's strokes; a clock that ticks keeps more


class Glimpse:
    """A frame at the working size."""

    def __init__(self, frame: Frame) -> None:
        self.time = frame.time
        self.frame_size = frame.size
        self.pixels: Image = frame.preview
        zoom = WORKING_SIDE / max(self.pixels.shape[:2])
        if zoom < 1:
            height, width = (max(1, round(zoom * side)) for side in self.pixels.shape[:2])
            self.pixels = cv2.resize(self.pixels, (width, height), interpolation=cv2.INTER_AREA)
        self.size = self.pixels.shape[:2]

    def slopes(self, box: Box) -> Array:
        """From left to right, in green, where tissue is darker than most lettering."""
        green = cv2.extractChannel(box.crop(self.pixels), 1)
        return cv2.Sobel(green, cv2.CV_16S, 1, 0, ksize=1)

    def edges(self) -> Array:
        return cv2.convertScaleAbs(self.slopes(Box.whole(self.pixels)))


def new_words(edges: Array, earlier_edges: Array) -> list[Box]:
    """Rows of strokes where there were none."""
    gain = cv2.subtract(edges, cv2.dilate(earlier_edges, NEAR))
    strokes = cv2.threshold(gain, CONTRAST, 255, cv2.THRESH_BINARY)[1]
    rows = cv2.morphologyEx(strokes, cv2.MORPH_CLOSE, LETTER_GAP)
    cores = cv2.erode(rows, SHORTEST_WORD, borderValue=(0,))
    if not cv2.hasNonZero(cores):
        return []
    words = cv2.dilate(cores, SHORTEST_WORD)
    outlines = cv2.findContours(words, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    bounds = map(cv2.boundingRect, outlines)
    return [Box(y, x, y + height, x + width) for x, y, width, height in bounds]


class Strokes:
    """Those within a box, by which to know its text again."""

    def __init__(self, glimpse: Glimpse, box: Box) -> None:
        slopes = glimpse.slopes(box)
        self._box = box
        self._where = np.nonzero(np.abs(slopes) > CONTRAST)
        self._signs = np.sign(slopes[self._where])

    def are_in(self, glimpse: Glimpse) -> bool:
        """False too if they are too few to tell by."""
        if len(self._signs) < MIN_STROKE_PIXELS:
            return False
        slopes = glimpse.slopes(self._box)[self._where]
        return bool(np.mean(slopes * self._signs > CONTRAST / 2) >= STILL_SHARE)
