"""Give each instrument one class in the mask, the one that follows from its name."""

from collections.abc import Sequence

import cv2
import numpy as np

from robustsurg_deploy.runtime.instruments.instance_map import NEIGHBOURS, InstanceMap
from robustsurg_deploy.runtime.instruments.instrument import Detection, Instruments
from robustsurg_deploy.runtime.upsampling import FineMask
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
    places = np.zeros(256, np.uint8)  # among `class_ids`, from 1
    for each in detections:
        places[each.number] = class_ids.index(each.class_id) + 1
    numbers = np.where(coarse > 0, coarse, cv2.dilate(coarse, NEIGHBOURS))
    size = mask.logits.shape[:0:-1]
    wanted = cv2.resize(cv2.LUT(numbers, places), size, interpolation=cv2.INTER_NEAREST_EXACT)
    planes = mask.logits[class_ids]
    is_wanted = wanted == np.arange(1, len(class_ids) + 1)[:, None, None]
    best = planes.max(axis=0)
    logits = mask.logits.copy()
    logits[class_ids] = np.where(wanted > 0, np.where(is_wanted, best, best - LEAD), planes)
    is_changed = (is_wanted & (planes < best)).any()
    return FineMask(logits, mask.scope, mask.size, None if is_changed else mask.given)
