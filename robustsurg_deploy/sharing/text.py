"""Find writing in a frame, with the PP-OCRv6 detector that the `rapidocr` wheel holds."""

import functools
import importlib.metadata
import math
from typing import Any

import cv2
import numpy as np

from robustsurg_deploy.scope.geometry import Box
from robustsurg_deploy.support.arrays import Array, Image
from robustsurg_deploy.support.cores import Cores

# Only this file is read. The wheel's own code, which can download models, is never imported.
DETECTOR = "rapidocr/models/PP-OCRv6_det_small.onnx"
STRIDE = 32  # the detector's sides are multiples of this
FULL_SIDE = 1920
SMALL_SIDE, MAX_ZOOM = 960, 1.5  # a smaller frame is enlarged, as its letters are small too
EDGE_SCORE, PEAK_SCORE = 0.15, 0.3
THICK_CORE, THICK_MEAN_SCORE = 24, 0.6  # pixels; what is this large and still doubtful is tissue
# The detector marks a line's core, which is about half as thick as its letters.
PADDING_IN_CORES, PADDING_PIXELS = 1.2, 3


class TextFinder:
    """Gives padded boxes in the frame's pixels. Threads may share one.

    A frame is shrunk until its longer side is at most `side`. The time goes with the area.
    """

    def __init__(self, threads: int | None = None, side: int = FULL_SIDE) -> None:
        self._threads = Cores(threads).count
        self._side = side

    def __call__(self, frame: Image) -> list[Box]:
        longer = max(frame.shape[:2])
        zoom = min(self._side / longer, MAX_ZOOM, max(1, SMALL_SIDE / longer))
        # The coarse look is quick, and finds large writing that the fine one takes in part.
        zooms = [zoom, zoom / 4] if zoom * longer > SMALL_SIDE else [zoom]
        return [box for each in zooms for box in _boxes_in(self._scores(frame, each), frame)]

    def _scores(self, frame: Image, zoom: float) -> Array:
        """For each pixel of the resized frame, how like the core of a line of text it is."""
        height, width = (STRIDE * max(1, round(zoom * side / STRIDE)) for side in frame.shape[:2])
        method = cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC
        resized = cv2.resize(frame, (width, height), interpolation=method)
        shown = np.vstack([resized, _decoy(width)])
        blob = cv2.dnn.blobFromImage(shown, 1 / 127.5, mean=(127.5,) * 3, swapRB=True)
        return _detector(self._threads).create_infer_request().infer([blob])[0][0, 0, :height]


def _decoy(width: int) -> Image:
    """A line of writing. Shown none, the detector often takes all the tissue for one huge word."""
    strip = np.zeros((STRIDE, width, 3), np.uint8)
    line = "Sample text 0123456789   " * (width // 200 + 1)
    return cv2.putText(
        strip, line, (8, 22), cv2.FONT_HERSHEY_SIMPLEX, 0.6, (255,) * 3, 1, cv2.LINE_AA
    )


@functools.cache
def _detector(threads: int) -> Any:
    from robustsurg_deploy.backends.cpu.openvino_cpu import compile_file_for_cpu

    path = importlib.metadata.distribution("rapidocr").locate_file(DETECTOR)
    return compile_file_for_cpu(str(path), INFERENCE_NUM_THREADS=threads)


def _boxes_in(scores: Array, frame: Image) -> list[Box]:
    height, width = frame.shape[:2]
    scale = np.divide((width, height), scores.shape[::-1])
    marked = (scores > EDGE_SCORE).view(np.uint8)
    boxes = []
    for core in cv2.findContours(marked, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        x, y, across, down = cv2.boundingRect(core)
        thickness = min(cv2.minAreaRect(core)[1]) + 1
        own = scores[y : y + down, x : x + across]
        is_tissue = thickness >= THICK_CORE and own[own > EDGE_SCORE].mean() < THICK_MEAN_SCORE
        if own.max() < PEAK_SCORE or is_tissue:
            continue
        padding = PADDING_IN_CORES * thickness + PADDING_PIXELS
        left, top = map(math.floor, np.subtract((x, y), padding) * scale)
        right, bottom = map(math.ceil, np.add((x + across, y + down), padding) * scale)
        boxes.append(Box(max(0, top), max(0, left), min(height, bottom), min(width, right)))
    return boxes
