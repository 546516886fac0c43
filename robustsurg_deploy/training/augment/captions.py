"""Draw the lettering that a recorder lays over the picture."""

import string

import cv2
import numpy as np
import torch
from torch import Tensor

from robustsurg_deploy.training.augment.randomness import chance, uniform

LETTERS = string.ascii_letters + string.digits + ":/-" + " " * 10


def add_captions(images: Tensor) -> Tensor:
    """A line near the top or bottom of each image, white or coloured."""
    height, width = images.shape[-2:]
    ink = np.zeros((len(images), height, width), np.uint8)
    for page in ink:
        across, down, size, length = torch.rand(4).tolist()
        text = "".join(LETTERS[i] for i in torch.randint(len(LETTERS), [4 + int(14 * length)]))
        corner = int(0.8 * across * width), int((0.88 + 0.3 * down) % 1 * height)
        scale = (1 + 1.2 * size) * height / 1000
        cv2.putText(page, text, corner, cv2.FONT_HERSHEY_SIMPLEX, scale, 255, 1, cv2.LINE_AA)
    colour = torch.where(chance(images, 0.5), 1, uniform(images, -0.5, 1.5, 3).clamp(0, 1))
    return torch.lerp(images, colour, torch.from_numpy(ink).to(images)[:, None] / 255)
