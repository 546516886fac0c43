"""The real frames that an export is calibrated and verified on, at the model's input size."""

from pathlib import Path

from robustsurg_deploy.backends.trial_frames import as_input
from robustsurg_deploy.data.datasets import open_dataset, training_images
from robustsurg_deploy.data.splits import split_for_model
from robustsurg_deploy.description.model import ModelDescription
from robustsurg_deploy.support.arrays import Image, evenly_chosen
from robustsurg_deploy.support.errors import InputError
from robustsurg_deploy.support.pictures import read_image

MAX_REAL_FRAMES = 160
MAX_REAL_PIXELS = 16_000_000  # fewer frames for a large input, to keep an export to minutes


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
