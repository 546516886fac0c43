import cv2
import numpy as np

from robustsurg_deploy.runtime.instruments.instance_map import InstanceMap
from robustsurg_deploy.runtime.instruments.instrument import Instruments
from robustsurg_deploy.runtime.result import Result
from robustsurg_deploy.runtime.upsampling import FineMask
from robustsurg_deploy.scope.geometry import Scope
from robustsurg_deploy.video.frame import RgbFrame
from tests.helpers.stand_in import StandIn


class StatedMask(FineMask):
    """The mask that a test drew, whatever the logits say."""

    def __init__(self, mask, logits, box):
        super().__init__(logits, Scope(box), mask.shape)
        self._mask = mask

    def whole(self):
        return self._mask

    def inside(self, size):
        inside = self.scope.box.crop(self._mask)
        return cv2.resize(inside, size[::-1], interpolation=cv2.INTER_NEAREST_EXACT)


def result_with(pixels, mask, logits, box):
    """A familiar frame with no instruments."""
    fine_mask = StatedMask(mask, logits, box)
    empty_map = InstanceMap(np.zeros((1, 1), np.uint8), fine_mask, [])
    return Result(
        source=RgbFrame(index=0, time=0, duration=0, pixels=pixels),
        description=StandIn.description,
        fine_mask=fine_mask,
        familiar=True,
        instruments=Instruments([], empty_map),
    )
