"""Divide a dataset into frames to train on and frames to validate on."""

import random
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from robustsurg_deploy.data.datasets import Dataset
from robustsurg_deploy.data.origins import lone_video
from robustsurg_deploy.data.provenance import split_as_seen
from robustsurg_deploy.description.model import ModelDescription
from robustsurg_deploy.support.documents import read_json
from robustsurg_deploy.support.errors import InputError, reading

Split = dict[str, list[str]]  # videos, by train, val and test
SPLIT_SEED = 0  # apart from the recipe's seed, so that repeats share one split


def assign_splits(
    dataset: Dataset,
    videos: Collection[str] = (),
    share: float = 0.15,
    by_frame: bool = False,
    trained_before: Collection[str] = (),
) -> Dataset:
    """The dataset with every frame marked train, val or test.

    The named `videos` validate; else those that the data names; else a `share` of all, taken
    from those not `trained_before` if there are any. What the data holds out never trains.
    """
    samples, shuffler = dataset.samples, random.Random(SPLIT_SEED)
    if by_frame:  # 80/10/10, as in the paper
        order = shuffler.sample(range(len(samples)), len(samples))
        tenth = max(1, len(samples) // 10)
        splits = ["val" if n < tenth else "test" if n < 2 * tenth else "train" for n in order]
    else:
        held_out = dataset.resolve_videos(videos)
        if not held_out and any(sample.split == "val" for sample in samples):
            splits = [sample.split or "train" for sample in samples]
        else:
            names = sorted({sample.video for sample in samples if sample.split != "test"})
            count = max(1, round(share * len(names)))
            names = [name for name in names if name not in trained_before] or names
            held_out = held_out or set(shuffler.sample(names, min(count, len(names))))
            splits = [
                "val" if s.video in held_out else "test" if s.split in ("val", "test") else "train"
                for s in samples
            ]
    if "train" not in splits:
        raise InputError(
            f"{dataset.root}: no video is left to train on once one is held out; add videos, "
            "set video_pattern in the class file, or accept a leaky data.split: frame"
        )
    return _marked(dataset, splits)


def _marked(dataset: Dataset, splits: Sequence[str | None]) -> Dataset:
    pairs = zip(dataset.samples, splits, strict=True)
    return replace(dataset, samples=[replace(sample, split=split) for sample, split in pairs])


def videos_by_split(dataset: Dataset) -> Split:
    """What a run keeps as split.json."""
    return {
        split: sorted({sample.video for sample in dataset.samples if sample.split == split})
        for split in ("train", "val", "test")
    }


def apply_split(dataset: Dataset, split: Split) -> Dataset | None:
    """None unless it names every video. Release 0.1.0 took more frames for videos of their own."""
    places = {video: name for name, videos in split.items() for video in videos}
    splits = [
        places.get(s.video) or places.get(lone_video(s.image.stem, s.split))
        for s in dataset.samples
    ]
    return _marked(dataset, splits) if all(splits) else None


def is_same_split(dataset: Dataset, split: Split) -> bool:
    """Whether the dataset, marked by that split, has just the videos that it names."""
    named = {video for videos in split.values() for video in videos}
    lone = {lone_video(s.image.stem, split) for s in dataset.samples for split in (None, s.split)}
    return named <= {*dataset.videos, *lone} and apply_split(dataset, split) is not None


def with_stored_split(dataset: Dataset, *folders: Path) -> Dataset | None:
    """By the first split.json in these folders that fits the dataset."""
    for path in (folder / "split.json" for folder in folders):
        if path.is_file():
            with reading(path, "lists of videos by split"):
                if marked := apply_split(dataset, read_json(path)):
                    return marked
    return None


def split_for_model(
    dataset: Dataset, description: ModelDescription, model_path: Path
) -> Dataset | None:
    """The split that the model was trained with, if that was on this data."""
    return split_as_seen(dataset, description.seen) or with_stored_split(
        dataset, model_path.parent, dataset.root
    )
