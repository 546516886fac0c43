"""The frames that an export is calibrated and verified on, at the model's input size."""

from pathlib import Path

import numpy as np

from robustsurg_deploy.data.datasets import open_dataset, training_images
from robustsurg_deploy.data.splits import split_for_model
from robustsurg_deploy.description.model import ModelDescription
from robustsurg_deploy.scope.finding import find_scope
from robustsurg_deploy.scope.geometry import Box, Scope
from robustsurg_deploy.scope.inputs import model_input
from robustsurg_deploy.support.arrays import Image, Size, evenly_chosen
from robustsurg_deploy.support.errors import InputError
from robustsurg_deploy.support.pictures import read_image
from robustsurg_deploy.video.phantom import Phantom

MAX_REAL_FRAMES = 160
MAX_REAL_PIXELS = 16_000_000  # fewer frames for a large input, to keep an export to minutes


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


def real_frames(
    source: Path, description: ModelDescription, checkpoint: Path, classes: str | None = None
) -> list[Image]:
    """Spread evenly over a video, a folder of images, or a dataset's training split."""
    height, width = description.input_size
    count = max(8, min(MAX_REAL_FRAMES, MAX_REAL_PIXELS // (height * width)))
    if source.is_dir() or source.suffix.lower() == ".zip":
        paths = _training_paths(source, description, checkpoint, classes)
        return [as_input(read_image(path), description) for path in evenly_chosen(paths, count)]
    from robustsurg_deploy.video.reading.sampling import spread_frames
    from robustsurg_deploy.video.reading.sources import open_source

    frames = spread_frames(open_source(source), count, least=count // 4)
    inputs = [as_input(frame.pixels, description) for frame in frames]
    return evenly_chosen(inputs, count)


def _training_paths(
    root: Path, description: ModelDescription, checkpoint: Path, classes: str | None
) -> list[Path]:
    try:
        dataset = open_dataset(root, classes, strict=False)
    except InputError:  # calibration needs no labels
        return training_images(root)
    dataset = split_for_model(dataset, description, checkpoint) or dataset
    kept = [sample.image for sample in dataset.samples if sample.split in (None, "train")]
    if not kept:
        raise InputError(f"{root}: no images outside a validation or test split")
    return kept
