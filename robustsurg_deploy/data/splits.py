"""Divide a dataset into frames to train on and frames to validate on."""

import random
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from robustsurg_deploy.data.datasets import Dataset
from robustsurg_deploy.data.grouping import HOW_TO_NAME
from robustsurg_deploy.data.provenance import split_as_seen
from robustsurg_deploy.data.split_files import with_stored_split
from robustsurg_deploy.description.model import ModelDescription
from robustsurg_deploy.support.errors import InputError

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
        recording_of = dataset.recording_of
        held_out = set(map(recording_of, dataset.resolve_videos(videos)))
        if not held_out and any(sample.split == "val" for sample in samples):
            splits = [sample.split or "train" for sample in samples]
        else:
            names = sorted({recording_of(s.video) for s in samples if s.split != "test"})
            count = max(1, round(share * len(names)))
            met = set(map(recording_of, trained_before))
            names = [name for name in names if name not in met] or names
            held_out = held_out or set(shuffler.sample(names, min(count, len(names))))
            splits = ["test" if s.split in ("val", "test") else "train" for s in samples]
            for index, sample in enumerate(samples):
                if recording_of(sample.video) in held_out:
                    splits[index] = "val"
    if "train" not in splits:
        raise InputError(
            f"{dataset.root}: no video is left to train on once one is held out; add videos, "
            f"or accept a leaky data.split: frame. {HOW_TO_NAME}"
        )
    return _marked(dataset, splits)


def _marked(dataset: Dataset, splits: Sequence[str | None]) -> Dataset:
    pairs = zip(dataset.samples, splits, strict=True)
    return replace(dataset, samples=[replace(sample, split=split) for sample, split in pairs])


def videos_by_split(dataset: Dataset) -> dict[str, list[str]]:
    return {
        split: sorted({sample.video for sample in dataset.samples if sample.split == split})
        for split in ("train", "val", "test")
    }


def split_for_model(
    dataset: Dataset, description: ModelDescription, model_path: Path
) -> Dataset | None:
    """The split that the model was trained with, if that was on this data."""
    return split_as_seen(dataset, description.seen) or with_stored_split(
        dataset, model_path.parent, dataset.root
    )
