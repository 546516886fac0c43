"""Choose the frames to score, so that no model is scored on its training videos unawares."""

import logging
from collections.abc import Collection, Mapping
from dataclasses import replace

from robustsurg_deploy.data.datasets import Dataset
from robustsurg_deploy.data.provenance import videos_seen
from robustsurg_deploy.data.splits import assign_splits, split_for_model
from robustsurg_deploy.runtime.segmenter import Segmenter

log = logging.getLogger(__name__)


def select_frames(
    dataset: Dataset,
    models: Mapping[str, Segmenter],
    split: str | None,
    videos: Collection[str],
    is_one_of_several: bool = False,
) -> Dataset:
    """Where a model was trained on this data, `split` means that model's split.

    Data with no splits of its own is then scored without that model's training videos, unless
    `split` is "all" or `videos` are named.
    """
    has_own = any(sample.split in ("val", "test") for sample in dataset.samples)
    stored = (
        split_for_model(dataset, each.description, each.model_path) for each in models.values()
    )
    marked = [each for each in stored if each]
    if marked:
        dataset = marked[-1]
        others = [sample for sample in dataset.samples if sample.split != "train"]
        if not (has_own or split or videos) and 0 < len(others) < len(dataset.samples):
            log.warning(
                "%s: its training videos are left out; --split all scores them too", dataset.root
            )
            dataset = replace(dataset, samples=others)
    elif is_one_of_several and not any(sample.split for sample in dataset.samples):
        split = None
    elif split == "val" and not has_own and len(dataset.videos) > 1:
        dataset = assign_splits(dataset)  # as training makes it by default
    return dataset.subset(None if split == "all" else split, videos)


def training_videos(name: str, model: Segmenter, dataset: Dataset) -> list[str]:
    """Those of the dataset that the model trained on. If there are any, it warns."""
    trained = videos_seen(dataset, model.description.seen)[0]
    if not model.description.seen.trained:
        marked = split_for_model(dataset, model.description, model.model_path)
        if marked:
            trained = {sample.video for sample in marked.samples if sample.split == "train"}
    if trained:
        log.warning(
            "%s trained on %d of the %d videos scored in %s, so its scores there are too high",
            *(name, len(trained), len(dataset.videos), dataset.root),
        )
    return sorted(trained)
