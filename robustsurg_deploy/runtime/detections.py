"""A frame's instruments for the supervision library."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from robustsurg_deploy.description.vocabulary import UNKNOWN_KIND
from robustsurg_deploy.runtime.instruments.instrument import Instrument
from robustsurg_deploy.support.arrays import Size
from robustsurg_deploy.support.errors import require_extra

if TYPE_CHECKING:
    import supervision


def as_detections(
    instruments: Sequence[Instrument], kinds: Sequence[str], size: Size
) -> "supervision.Detections":
    """Class ids count the kinds, and then "unknown": the mask has one class for several kinds."""
    require_extra("supervision", "to_supervision()")
    import supervision

    names = [*kinds, UNKNOWN_KIND]
    tracks = [each.track for each in instruments]
    return supervision.Detections(
        xyxy=np.array([each.xyxy for each in instruments], np.float32).reshape(-1, 4),
        mask=np.array([each.mask for each in instruments], bool).reshape(-1, *size),
        confidence=np.array([each.confidence for each in instruments], np.float32),
        class_id=np.array([names.index(each.name) for each in instruments], int),
        tracker_id=None if None in tracks else np.array(tracks, int),
        data={
            "class_name": np.array([each.name for each in instruments], str),
            "name_confidence": np.array([each.name_confidence for each in instruments], float),
            "tip": np.array([each.tip for each in instruments], float).reshape(-1, 2),
        },
    )
