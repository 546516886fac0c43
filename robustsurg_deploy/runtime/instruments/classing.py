"""Give each instrument one class in the mask, the one that follows from its name."""

from collections.abc import Sequence
from functools import reduce

import cv2
import numpy as np

from robustsurg_deploy.runtime.instruments.instance_map import NEIGHBOURS, InstanceMap
from robustsurg_deploy.runtime.instruments.instrument import Detection, Instruments
from robustsurg_deploy.runtime.upsampling import FineMask, enlarged
from robustsurg_deploy.support.arrays import Mask

LEAD = 8.0  # in logits, of an instrument's class over the other instrument classes


def with_their_classes(
    detections: Sequence[Detection], coarse: Mask, mask: FineMask, class_ids: list[int]
) -> Instruments:
    """`coarse` holds their numbers on a grid. The new mask is that of their instance map."""
    if detections and len(class_ids) > 1:
        mask = _reclassed(detections, coarse, mask, class_ids)
    return Instruments(detections, InstanceMap(coarse, mask, class_ids))


def _reclassed(
    detections: Sequence[Detection], coarse: Mask, mask: FineMask, class_ids: list[int]
) -> FineMask:
    """The best instrument logit goes to the wanted class, so no outline moves."""
    wanted_ids = np.zeros(256, np.uint8)
    for each in detections:
        wanted_ids[each.number] = each.class_id
    numbers: Mask = cv2.copyTo(coarse, coarse, cv2.dilate(coarse, NEIGHBOURS))  # grown by a cell
    if numbers.shape != mask.logits.shape[1:]:
        numbers = enlarged(numbers, mask.logits.shape[1:])
    cells = np.flatnonzero(numbers > 0)
    wanted = wanted_ids.take(numbers.ravel()[cells])
    planes = mask.logits.reshape(len(mask.logits), -1)
    best = reduce(np.maximum, (planes[index][cells] for index in class_ids))
    if (planes[wanted, cells] == best).all():
        return mask
    planes = planes.copy()
    for index in class_ids:
        planes[index][cells] = best - LEAD * (wanted != index)
    return FineMask(planes.reshape(mask.logits.shape), mask.scope, mask.size)
