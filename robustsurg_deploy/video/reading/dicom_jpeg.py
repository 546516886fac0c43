"""A DICOM file's 8-bit JPEG frames, in the right colours.

pydicom has these decoded by Pillow too, but it converts the colours a second time after some
markers, and does not know that Pillow reads lossless JPEG.
"""

import io
from typing import Any

import numpy as np
import PIL.Image

from robustsurg_deploy.support.arrays import Array
from robustsurg_deploy.support.frame_limits import check_frame_size

RGB_IDS = (b"RGB", b"rgb")


def decode_jpeg(content: bytes, name: str, is_tagged_ybr: bool, is_lossless: bool) -> Array:
    """HxW for one component, and HxWx3 RGB for three."""
    picture: Any = PIL.Image.open(io.BytesIO(content), formats=["JPEG"])
    check_frame_size(picture.height, picture.width, name)
    if picture.mode == "L":
        return np.array(picture)
    # Told that it is RGB already, libjpeg gives the components as they are stored.
    picture.tile = [picture.tile[0]._replace(args=("RGB", "RGB"))]
    if _holds_ybr(picture, is_tagged_ybr, is_lossless):
        picture = PIL.Image.merge("YCbCr", picture.split()).convert("RGB")
    return np.array(picture)


def _holds_ybr(picture: Any, is_tagged_ybr: bool, is_lossless: bool) -> bool:
    """The encoder wrote the markers, so they know better than the tag, where they say anything."""
    ids = bytes(component[0] for component in picture.layer)
    samplings = {component[1:3] for component in picture.layer}
    if len(samplings) > 1:  # only YBR is ever subsampled
        return True
    if ids in RGB_IDS:
        return False
    if is_lossless:  # its encoder converts nothing, whatever markers it writes
        return is_tagged_ybr
    if "adobe_transform" in picture.info:
        return picture.info["adobe_transform"] != 0
    return "jfif" in picture.info or is_tagged_ybr
