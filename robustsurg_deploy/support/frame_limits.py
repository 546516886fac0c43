"""What is taken as a frame."""

import numpy as np

from robustsurg_deploy.support.arrays import Image
from robustsurg_deploy.support.errors import InputError, TooLargeError

MAX_FRAME_SIDE = 8192
MAX_FRAME_PIXELS = 8192 * 4320
FRAME_LIMIT = "the frame size limit of 8192x4320"


def check_frame_size(height: int, width: int, source: object) -> None:
    if max(height, width) > MAX_FRAME_SIDE or height * width > MAX_FRAME_PIXELS:
        raise TooLargeError(f"{source}: {width}x{height} is past {FRAME_LIMIT}")


def as_rgb(given: object) -> Image:
    """What a caller passed as a frame, checked."""
    rgb = np.asarray(given)
    if rgb.dtype != np.uint8 or rgb.ndim != 3 or rgb.shape[2] != 3 or not rgb.size:
        raise InputError(f"expected an HxWx3 uint8 RGB array, not {rgb.dtype} {rgb.shape}")
    check_frame_size(rgb.shape[0], rgb.shape[1], "frame")
    return rgb
