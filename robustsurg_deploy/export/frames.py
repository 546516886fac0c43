"""The frames that an export is calibrated and verified on, at the model's input size."""

from pathlib import Path

import numpy as np

from robustsurg_deploy.arrays import Image, Size
from robustsurg_deploy.data.datasets import training_images
from robustsurg_deploy.description import ModelDescription
from robustsurg_deploy.framing import model_input
from robustsurg_deploy.pictures import read_image
from robustsurg_deploy.scope import Box, Scope, find_scope
from robustsurg_deploy.video.phantom import Phantom

MAX_REAL_FRAMES = 160
MAX_REAL_PIXELS = 16_000_000  # fewer frames for a large input, to keep an export to minutes


def as_input(frame: Image, description: ModelDescription) -> Image:
    scope = find_scope(frame) if description.framing else Scope(Box.whole(frame))
    return model_input(frame, scope, description.input_size)


def extreme_frames(size: Size) -> dict[str, Image]:
    """Frames whose statistics underflow or overflow in careless FP16."""
    black = np.zeros((*size, 3), np.uint8)
    rows, columns = np.indices(size)
    glare = black + np.array([40, 10, 10], np.uint8)
    glare[np.hypot(rows - size[0] / 3, columns - size[1] / 2) < min(size) / 4] = 255
    return {"black": black, "white": black + 255, "glare": glare}


def drawn_frames(description: ModelDescription, count: int = 2) -> list[Image]:
    return [as_input(Phantom(seed).draw(seed)[0], description) for seed in range(count)]


def real_frames(source: Path, description: ModelDescription) -> list[Image]:
    """Spread evenly over a video, a folder of images, or a dataset's training split."""
    height, width = description.input_size
    count = max(8, min(MAX_REAL_FRAMES, MAX_REAL_PIXELS // (height * width)))
    if source.is_dir():
        paths = training_images(source)
        chosen = np.unique(np.linspace(0, len(paths) - 1, count).round().astype(int))
        return [as_input(read_image(paths[index]), description) for index in chosen]
    from robustsurg_deploy.video.sources import open_source  # folders need no PyAV

    video = open_source(source)
    every = max(1, (video.frame_count or count) // count)
    wanted = (frame for frame in video.frames() if frame.index % every == 0)
    return [
        as_input(frame.pixels, description) for _, frame in zip(range(count), wanted, strict=False)
    ]
