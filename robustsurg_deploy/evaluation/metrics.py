"""Metrics of masks and of labels. All are in percent; undefined values are NaN."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from robustsurg_deploy.description.vocabulary import GRASPER, HOOK
from robustsurg_deploy.support.arrays import IGNORE, Array, Mask

SIDES: tuple[Literal["left", "right"], ...] = ("left", "right")
ENDOVIT_CLASSES = {
    "background": ("background",),
    "abdominal_wall": ("abdominal_wall",),
    "liver": ("liver",),
    "gastrointestinal_tract": ("gastrointestinal_tract",),
    "fat": ("fat",),
    "gallbladder": ("gallbladder",),
    "instruments": (GRASPER, HOOK),
    "other": ("connective_tissue", "blood", "cystic_duct", "hepatic_vein", "liver_ligament"),
}


def confusion_matrix(truth: Mask, predicted: Mask, classes: int) -> Array:
    """Kx(K+1) pixel counts, truth by row. The last column is "a class outside these"."""
    labelled = truth != IGNORE
    pairs = truth[labelled].astype(np.intp) * (classes + 1) + predicted[labelled]
    return np.bincount(pairs, minlength=classes * (classes + 1)).reshape(classes, classes + 1)


def _percent(part: Array, whole: Array) -> Array:
    return np.asarray(100 * part / np.where(whole > 0, whole, np.nan))


def class_metrics(confusion: Array) -> dict[str, Array]:
    """Each metric by class, for one matrix or a stack of them."""
    hits = np.diagonal(confusion, axis1=-2, axis2=-1)
    actual = confusion.sum(axis=-1)
    predicted = confusion.sum(axis=-2)[..., :-1]
    total = actual.sum(axis=-1, keepdims=True)
    return {
        "iou": _percent(hits, actual + predicted - hits),
        "dice": _percent(2 * hits, actual + predicted),
        # A class that is present and never predicted has precision 0, not an undefined one.
        "precision": _percent(hits, np.maximum(predicted, actual > 0)),
        "recall": _percent(hits, actual),
        "accuracy": _percent(total - actual - predicted + 2 * hits, total),
    }


def mean_where(values: Array, counted: Array, axis: int = -1) -> Array:
    count = counted.sum(axis=axis)
    return np.asarray(np.where(counted, values, 0).sum(axis=axis) / np.where(count, count, np.nan))


def mean_iou(confusion: Array) -> Array:
    """IoU averaged over the classes present in the truth."""
    return mean_where(class_metrics(confusion)["iou"], confusion.sum(axis=-1) > 0)


def pixel_accuracy(confusion: Array) -> float:
    return float(_percent(np.trace(confusion), confusion.sum()))


def per_image_iou(confusions: Array) -> Array:
    """EndoViT's protocol: by class, the mean over images where it is present or predicted."""
    iou = class_metrics(confusions)["iou"]
    return mean_where(iou, ~np.isnan(iou), axis=0)


def merge_as_endovit(confusions: Array, names: Sequence[str]) -> Array | None:
    """The same counts over EndoViT's 8 classes, or None if these are not CholecSeg8k's."""
    groups = list(ENDOVIT_CLASSES.values())
    if set(names) != {name for group in groups for name in group}:
        return None
    merge = np.zeros((len(names) + 1, len(groups) + 1), np.int64)
    merge[:-1, :-1] = [[name in group for group in groups] for name in names]
    merge[-1, -1] = 1
    return np.asarray(merge[:-1, :-1].T @ confusions @ merge)


def area_under_curve(scores: Array, is_positive: Array) -> float:
    """The chance that a positive outscores a negative; ties count half."""
    negatives = np.sort(scores[~is_positive])
    positives = scores[is_positive]
    beaten = sum(np.searchsorted(negatives, positives, side).sum() for side in SIDES)
    return float(50 * beaten / (len(negatives) * len(positives)))


def classification_scores(probabilities: Array, labels: Array) -> dict[str, Any]:
    """Accuracy, and the mean one-against-rest AUC, which is None if only one class is present."""
    present = np.unique(labels)
    areas = [
        area_under_curve(probabilities[:, c], labels == c) for c in present if len(present) > 1
    ]
    return {
        "accuracy": 100 * float(np.mean(probabilities.argmax(axis=1) == labels)),
        "auc": float(np.mean(areas)) if areas else None,
    }
