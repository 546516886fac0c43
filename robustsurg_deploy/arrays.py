"""Names for the arrays that cross module borders."""

from typing import Any

from numpy.typing import NDArray

Image = NDArray[Any]  # HxWx3 uint8 RGB, or a stack of them
Mask = NDArray[Any]  # HxW uint8 class ids
Array = NDArray[Any]
Size = tuple[int, int]  # height, width

IGNORE = 255  # mask value of unlabelled pixels
