"""Divide a dataset into frames to train on and frames to validate on."""

import random
from dataclasses import replace
from pathlib import Path

from robustsurg_deploy.errors import InputError
from robustsurg_deploy.evaluation.check import check_dataset
from robustsurg_deploy.evaluation.datasets import Dataset, open_dataset
from robustsurg_deploy.training.recipe import Data, SegmentationRecipe

SPLIT_SEED = 0  # apart from the recipe's seed, so that repeats share one split


def checked_dataset(recipe: SegmentationRecipe, root: Path, shown: bool = True) -> Dataset:
    """The dataset with its splits, once every file has been read and found sound."""
    dataset = assign_splits(open_dataset(root, recipe.data.classes, strict=False), recipe.data)
    check = check_dataset(dataset)
    if shown:
        check.show()
    check.require_sound(allow_shared=recipe.data.split == "frame")
    return dataset


def assign_splits(dataset: Dataset, settings: Data) -> Dataset:
    """The dataset with every frame marked train, val or test."""
    samples, shuffler = dataset.samples, random.Random(SPLIT_SEED)
    if settings.split == "frame":  # 80/10/10, as in the paper
        order = shuffler.sample(range(len(samples)), len(samples))
        tenth = max(1, len(samples) // 10)
        splits = ["val" if n < tenth else "test" if n < 2 * tenth else "train" for n in order]
    else:
        held_out = dataset.resolve_videos(settings.validation_videos)
        if not held_out and any(sample.split == "val" for sample in samples):
            splits = [sample.split or "train" for sample in samples]
        else:
            videos = sorted({sample.video for sample in samples if sample.split != "test"})
            count = min(len(videos), max(1, round(settings.validation_share * len(videos))))
            held_out = held_out or set(shuffler.sample(videos, count))
            splits = [
                "val" if s.video in held_out else "test" if s.split == "test" else "train"
                for s in samples
            ]
    if "train" not in splits:
        raise InputError(
            f"{dataset.root}: no video is left to train on once one is held out; add videos, "
            "set video_pattern in the class file, or accept a leaky data.split: frame"
        )
    marked = [replace(sample, split=split) for sample, split in zip(samples, splits, strict=True)]
    return replace(dataset, samples=marked)
