"""Cut the model's input from the scope's picture."""

import cv2

from robustsurg_deploy.scope.geometry import Scope
from robustsurg_deploy.support.arrays import Image, Size


def model_input(frame: Image, scope: Scope, size: Size) -> Image:
    """The scope's box at the model's size, black wherever it is not the scope's picture."""
    picture = fit_to_input(scope.box.crop(frame), size)
    return scope.cleared(picture.copy()) if scope.hides else picture


def fit_to_input(picture: Image, size: Size) -> Image:
    """Resize in steps that OpenCV does quickly, to nearly the quality of averaging areas."""
    height, width = size
    while picture.shape[0] >= 2 * height and picture.shape[1] >= 2 * width:
        rows, columns = (side // 2 for side in picture.shape[:2])
        picture = picture[: 2 * rows, : 2 * columns]
        picture = cv2.resize(picture, (columns, rows), interpolation=cv2.INTER_AREA)
    if picture.shape[0] <= 1.5 * height and picture.shape[1] <= 1.5 * width:
        return cv2.resize(picture, (width, height), interpolation=cv2.INTER_LINEAR)
    doubled = cv2.resize(picture, (2 * width, 2 * height), interpolation=cv2.INTER_LINEAR)
    return cv2.resize(doubled, (width, height), interpolation=cv2.INTER_AREA)
