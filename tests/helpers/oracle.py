"""A segmenter whose network knows the truth, to test what comes after the network."""

import cv2
import numpy as np

from robustsurg_deploy.backends.protocol import NetworkOutputs
from robustsurg_deploy.description.architecture import SegmentationArchitecture
from robustsurg_deploy.description.classes import describe_classes
from robustsurg_deploy.description.model import ModelDescription
from robustsurg_deploy.description.vocabulary import KINDS, role_by_name
from robustsurg_deploy.runtime.model import Model
from robustsurg_deploy.runtime.session import Session
from robustsurg_deploy.scope.finding import find_scope
from robustsurg_deploy.video.frame import RgbFrame
from robustsurg_deploy.video.phantom import CLASSES

LOGITS_SIZE = (56, 80)
MAPS_SIZE = (28, 40)
HEAD_RADIUS = 0.03  # of the picture's width


class Oracle:
    """Call it with each frame and its mask of the phantom's classes.

    With `has_heads` it gives maps of kinds and heads, as the bundled model does. It then needs
    `shafts` too, which holds each instrument's port and head as (x, y) in the frame.
    """

    def __init__(self, has_heads, smooth=True):
        self.has_heads = has_heads
        self.description = ModelDescription(
            name="oracle",
            classes=describe_classes(CLASSES, [role_by_name(name) for name in CLASSES]),
            input_size=(224, 320),
            architecture=SegmentationArchitecture(kinds=KINDS if has_heads else ()),
        )
        self._session = Session(Model(self), True, smooth)
        self._index = -1

    def __call__(self, image, mask, shafts=(), time=0, period=0.04):
        box = find_scope(image).box
        self._mask = box.crop(mask)
        self._shafts = np.reshape(shafts, (-1, 2, 2)) - (box.left, box.top)
        self._index += 1
        frame = RgbFrame(index=self._index, time=time, duration=period, pixels=image)
        return self._session.take(frame)

    def infer(self, images, overlap=False):
        logits = 8 * self._coverage(CLASSES, LOGITS_SIZE)
        maps = self._instrument_maps() if self.has_heads else {}
        return NetworkOutputs(logits=logits[None], statistics=np.zeros((1, 1)), **maps)

    def _coverage(self, names, size):
        """How much of each cell each name's class covers."""
        ids = [CLASSES.index(name) if name in CLASSES else -1 for name in names]
        planes = [(self._mask.astype(int) == index).astype(np.float32) for index in ids]
        return np.array([cv2.resize(p, size[::-1], interpolation=cv2.INTER_AREA) for p in planes])

    def _instrument_maps(self):
        """Each cell points to the head of the nearest shaft."""
        extent = np.array(self._mask.shape[::-1])
        cells = (np.indices(MAPS_SIZE)[::-1].transpose(1, 2, 0) + 0.5) / MAPS_SIZE[::-1] * extent
        nearest = np.full(MAPS_SIZE, np.inf)
        heat = np.full(MAPS_SIZE, 1e-3)
        offsets = np.zeros((*MAPS_SIZE, 2))
        for port, head in self._shafts:
            distance = _distance_to_segment(cells, port, head)
            is_nearest = distance < nearest
            nearest[is_nearest] = distance[is_nearest]
            offsets[is_nearest] = (head - cells[is_nearest]) / extent
            radii = np.linalg.norm(head - cells, axis=2) / (HEAD_RADIUS * extent[0])
            heat = np.maximum(heat, 0.95 * np.exp(-(radii**2) / 2))
        return {
            "kinds": 8 * self._coverage(KINDS, MAPS_SIZE)[None],
            "heads": np.log(heat / (1 - heat)).astype(np.float32)[None, None],
            "offsets": offsets.transpose(2, 0, 1).astype(np.float32)[None],
        }


def _distance_to_segment(points, start, end):
    along = end - start
    share = ((points - start) @ along / (along @ along)).clip(0, 1)
    return np.linalg.norm(points - start - share[..., None] * along, axis=2)
