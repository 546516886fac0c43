"""Divide a dataset into frames to train on and frames to validate on."""

import random
from collections.abc import Collection
from dataclasses import replace

from robustsurg_deploy.data.datasets import Dataset
from robustsurg_deploy.errors import InputError

SPLIT_SEED = 0  # apart from the recipe's seed, so that repeats share one split


def assign_splits(
    dataset: Dataset, videos: Collection[str] = (), share: float = 0.15, by_frame: bool = False
) -> Dataset:
    """The dataset with every frame marked train, val or test.

    The named `videos` validate; else those that the data names; else a `share` of all.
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
            count = min(len(names), max(1, round(share * len(names))))
            held_out = held_out or set(shuffler.sample(names, count))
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
