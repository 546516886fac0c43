"""What differs between operating rooms, each at a strength from 0 to 1, repeatably."""

import cv2
import numpy as np

from robustsurg_deploy.support.arrays import Image

STRENGTHS = (1 / 3, 2 / 3, 1.0)


def colour_cast(image: Image, strength: float) -> Image:
    return cv2.transform(image, np.diag(1 + strength * np.array([-0.25, 0.1, 0.35])))


def low_light(image: Image, strength: float) -> Image:
    return cv2.convertScaleAbs(image, alpha=1 - 0.75 * strength)


def smoke(image: Image, strength: float) -> Image:
    """Uneven haze over the lit part of the frame."""
    blobs = np.random.default_rng(0).uniform(0.4, 1, (4, 6)).astype(np.float32)
    density = 0.75 * strength * cv2.resize(blobs, image.shape[1::-1]) * (image.max(axis=2) > 24)
    return (image + density[..., None] * (190.0 - image)).round().astype(np.uint8)


def blur(image: Image, strength: float) -> Image:
    return cv2.GaussianBlur(image, (0, 0), max(0.1, strength * len(image) / 80))


def compression(image: Image, strength: float) -> Image:
    quality = cv2.IMWRITE_JPEG_QUALITY, round(100 * 0.05**strength)
    decoded = cv2.imdecode(cv2.imencode(".jpg", image[..., ::-1], quality)[1], cv2.IMREAD_COLOR)
    assert decoded is not None
    return np.ascontiguousarray(decoded[..., ::-1])


CORRUPTIONS = {each.__name__: each for each in (colour_cast, low_light, smoke, blur, compression)}
