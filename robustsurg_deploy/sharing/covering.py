"""What may stay of a frame: the scope's picture, less what is written over it."""

from collections.abc import Iterable

import numpy as np

from robustsurg_deploy.scope.geometry import Box, Scope
from robustsurg_deploy.support.arrays import Array, Image, Size


def kept_mask(size: Size, scope: Scope, hidden: Iterable[Box] = ()) -> Array:
    """HxW uint8: 1 in the scope's picture, but 0 in the hidden boxes, which may pass the edge."""
    kept = np.zeros(size, np.uint8)
    scope.box.crop(kept)[:] = scope.cleared(np.ones(scope.box.size, np.uint8))
    for box in hidden:
        Box(*(max(0, side) for side in box)).crop(kept)[:] = 0
    return kept


def covered(frame: Image, kept: Array) -> Image:
    """A copy that is black wherever `kept` is 0."""
    return frame * kept[..., None]
