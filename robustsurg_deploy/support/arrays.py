"""Names for the arrays that cross module borders."""

from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Image = NDArray[Any]  # HxWx3 uint8 RGB, or a stack of them
Mask = NDArray[Any]  # HxW uint8 class ids
Array = NDArray[Any]
Size = tuple[int, int]  # height, width

Item = TypeVar("Item")

IGNORE = 255  # mask value of unlabelled pixels


def evenly_chosen(items: Sequence[Item], count: int) -> list[Item]:
    """At most `count`, from the first to the last."""
    places = np.linspace(0, len(items) - 1, min(count, len(items)))
    return [items[index] for index in places.round().astype(int)]
