"""Score several models on several datasets, and compare each with the first."""

import functools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from robustsurg_deploy.data.datasets import Dataset
from robustsurg_deploy.data.layouts.yolo import BoxDataset
from robustsurg_deploy.evaluation import metrics, statistics
from robustsurg_deploy.evaluation.corruptions import CORRUPTIONS, STRENGTHS
from robustsurg_deploy.evaluation.instruments import score_instruments
from robustsurg_deploy.evaluation.scoring import (
    Scores,
    Summary,
    alignment_for,
    number,
    score,
    summarise,
)
from robustsurg_deploy.evaluation.selection import training_videos
from robustsurg_deploy.runtime.segmenter import Segmenter
from robustsurg_deploy.support.console import progress_bar

SWEEP_FRAMES = 60


@dataclass(frozen=True)
class Evaluation:
    segmenter: Segmenter
    dataset: Dataset
    scores: Scores
    summary: Summary


def evaluate_all(
    models: Mapping[str, Segmenter], datasets: Sequence[Dataset], sweep: bool = False
) -> list[list[Evaluation]]:
    """For each dataset, each model's evaluation."""
    for dataset in datasets:  # so that a mismatch is found before any work
        for segmenter in models.values():
            alignment_for(segmenter, dataset)
    total = len(models) * sum(len(dataset.samples) for dataset in datasets)
    groups: list[list[Evaluation]] = []
    with progress_bar("scoring", "frames", total) as advance:
        for dataset in datasets:
            group: list[Evaluation] = []
            groups.append(group)
            for name, segmenter in models.items():
                scores = score(segmenter, dataset, on_frame=lambda: advance(1))
                summary = _heading(name, segmenter, dataset) | summarise(scores)
                summary["left_out"] = alignment_for(segmenter, dataset).left_out
                if group:
                    summary["against"] = {"model": group[0].summary["model"]}
                    summary["against"] |= difference(group[0].scores, scores)
                if sweep:
                    summary["sweep"] = corruption_sweep(segmenter, dataset)
                group.append(Evaluation(segmenter, dataset, scores, summary))
    return groups


def evaluate_boxes(
    models: Mapping[str, Segmenter], datasets: Sequence[BoxDataset]
) -> list[Summary]:
    total = len(models) * sum(len(dataset.samples) for dataset in datasets)
    with progress_bar("scoring", "frames", total) as advance:
        return [
            _heading(name, segmenter, dataset)
            | score_instruments(segmenter, dataset, lambda: advance(1))
            for dataset in datasets
            for name, segmenter in models.items()
        ]


def _heading(name: str, segmenter: Segmenter, dataset: Dataset) -> Summary:
    return {
        "model": name,
        "data": str(dataset.root),
        "backend": str(segmenter.backend),
        "trained_on": training_videos(name, segmenter, dataset),
    }


def difference(first: Scores, second: Scores) -> Summary:
    if first.names != second.names:
        return {"note": "not compared: the models share different classes with the data"}
    pooled = [metrics.mean_iou(each.confusions.sum(axis=0)) for each in (first, second)]
    by_image = [metrics.mean_iou(each.confusions) for each in (first, second)]
    by_video = [np.array(list(each.by_video().values())) for each in (first, second)]
    return {
        "difference": number(pooled[1] - pooled[0]),
        **statistics.compare_videos(*by_video),
        "image_t_test_p": statistics.paired_p_value(by_image[0], by_image[1]),
    }


def corruption_sweep(segmenter: Segmenter, dataset: Dataset) -> dict[str, list[float | None]]:
    """Pooled mIoU of evenly spaced frames: clean, then at each strength."""
    step = math.ceil(len(dataset.samples) / SWEEP_FRAMES)
    dataset = replace(dataset, samples=dataset.samples[::step])

    def miou(scores: Scores) -> float | None:
        return number(metrics.mean_iou(scores.confusions.sum(axis=0)))

    sweep = {}
    clean = miou(score(segmenter, dataset))
    for name, corrupt in CORRUPTIONS.items():
        changes = [functools.partial(corrupt, strength=strength) for strength in STRENGTHS]  # type: ignore[call-arg]
        sweep[name] = [clean, *(miou(score(segmenter, dataset, change)) for change in changes)]
    return sweep
