"""Run a model over a dataset and summarise how well its full-size masks match."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from robustsurg_deploy.data.alignment import Alignment, align
from robustsurg_deploy.data.datasets import Dataset, Sample
from robustsurg_deploy.evaluation import metrics
from robustsurg_deploy.evaluation.boundaries import surface_dice
from robustsurg_deploy.evaluation.statistics import miou_interval
from robustsurg_deploy.runtime.pipeline import prefetched
from robustsurg_deploy.runtime.segmenter import Segmenter
from robustsurg_deploy.support.arrays import Array, Image

Summary = dict[str, Any]


@dataclass(frozen=True)
class Scores:
    names: tuple[str, ...]
    samples: list[Sample]
    confusions: Array  # one matrix a sample
    surface_dice: Array  # samples x classes

    def by_video(self) -> dict[str, Array]:
        videos = np.array([sample.video for sample in self.samples])
        return {str(v): self.confusions[videos == v].sum(axis=0) for v in dict.fromkeys(videos)}


def alignment_for(segmenter: Segmenter, dataset: Dataset) -> Alignment:
    return align(dataset.labels, segmenter.classes, roles=segmenter.description.roles)


def score(
    segmenter: Segmenter,
    dataset: Dataset,
    alter: Callable[[Image], Image] = lambda image: image,
    on_frame: Callable[[], object] = lambda: None,
) -> Scores:
    """`alter` changes each frame first."""
    alignment = alignment_for(segmenter, dataset)
    confusions = []
    outlines = []
    for image, mask in prefetched(dataset.read(sample) for sample in dataset.samples):
        truth = alignment.from_truth[mask]
        predicted = alignment.from_model[segmenter(alter(image)).mask]
        confusions.append(metrics.confusion_matrix(truth, predicted, len(alignment.names)))
        outlines.append(surface_dice(truth, predicted, len(alignment.names)))
        on_frame()
    return Scores(alignment.names, dataset.samples, np.array(confusions), np.array(outlines))


def number(value: Any) -> float | None:
    """For JSON, which has no NaN."""
    return None if math.isnan(value) else round(float(value), 3)


def summarise(scores: Scores) -> Summary:
    nsd = metrics.mean_where(scores.surface_dice, ~np.isnan(scores.surface_dice), axis=0)
    summary = _pooled(scores.confusions.sum(axis=0), scores.names, nsd=nsd)
    summary["interval"] = miou_interval(np.array(list(scores.by_video().values())))
    summary["frames"] = len(scores.samples)
    summary["videos"] = {
        video: number(metrics.mean_iou(confusion)) for video, confusion in scores.by_video().items()
    }
    merged = metrics.merge_as_endovit(scores.confusions, scores.names)
    if merged is not None:
        names = tuple(metrics.ENDOVIT_CLASSES)
        per_image = metrics.per_image_iou(merged)
        summary["merged"] = _pooled(merged.sum(axis=0), names)
        summary["endovit"] = {
            "miou": number(np.nanmean(per_image)),
            "classes": dict(zip(names, map(number, per_image), strict=True)),
        }
    return summary


def _pooled(confusion: Array, names: tuple[str, ...], **more: Array) -> Summary:
    by_class = metrics.class_metrics(confusion) | more
    pixels = confusion.sum(axis=1)
    means = {
        key: number(metrics.mean_where(each, (pixels > 0) & ~np.isnan(each)))
        for key, each in by_class.items()
    }
    return {
        "miou": means["iou"],
        "pixel_accuracy": number(metrics.pixel_accuracy(confusion)),
        "mean": means,
        "classes": {
            name: {key: number(each[index]) for key, each in by_class.items()}
            | {"pixels": int(pixels[index])}
            for index, name in enumerate(names)
        },
    }
