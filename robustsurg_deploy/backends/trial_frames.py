"""Frames to try a back end on, at the model's input size."""

import numpy as np

from robustsurg_deploy.description.model import ModelDescription
from robustsurg_deploy.scope.finding import find_scope
from robustsurg_deploy.scope.geometry import Box, Scope
from robustsurg_deploy.scope.inputs import model_input
from robustsurg_deploy.support.arrays import Image, Size
from robustsurg_deploy.video.phantom import Phantom


def as_input(frame: Image, description: ModelDescription) -> Image:
    scope = find_scope(frame) if description.framing else Scope(Box.whole(frame))
    return model_input(frame, scope, description.input_size)


def extreme_frames(size: Size) -> list[Image]:
    """Black, white and glaring frames, whose statistics underflow or overflow in careless FP16."""
    black = np.zeros((*size, 3), np.uint8)
    rows, columns = np.indices(size)
    glare = black + np.array([40, 10, 10], np.uint8)
    from_lamp = np.hypot(rows - size[0] / 3, columns - size[1] / 2)
    glare[from_lamp < min(size) / 4] = 255
    return [black, black + 255, glare]


def drawn_frames(description: ModelDescription, count: int = 2) -> list[Image]:
    frames = []
    for seed in range(count):
        frame, _ = Phantom(seed).draw(time=seed)
        frames.append(as_input(frame, description))
    return frames
