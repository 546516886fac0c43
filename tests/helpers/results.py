import numpy as np

from robustsurg_deploy.runtime.instruments.instance_map import InstanceMap
from robustsurg_deploy.runtime.instruments.instrument import Instruments
from robustsurg_deploy.runtime.result import Result
from robustsurg_deploy.runtime.upsampling import FineMask
from robustsurg_deploy.scope.geometry import Scope
from robustsurg_deploy.video.frame import RgbFrame


def result_with(pixels, mask, logits, box):
    """A familiar frame with no instruments."""
    fine_mask = FineMask(logits, Scope(box), mask.shape, given=mask)
    empty_map = InstanceMap(np.zeros((1, 1), np.uint8), fine_mask, [])
    return Result(
        source=RgbFrame(index=0, time=0, duration=0, pixels=pixels),
        fine_mask=fine_mask,
        familiar=True,
        instruments=Instruments([], empty_map),
    )
