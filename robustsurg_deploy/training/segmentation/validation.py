"""Score a network on held-out frames, inside the picture and at its input size."""

from collections.abc import Collection, Iterable

import numpy as np

from robustsurg_deploy.data.alignment import Alignment
from robustsurg_deploy.description.classes import ClassInfo
from robustsurg_deploy.evaluation import metrics
from robustsurg_deploy.support.arrays import Array
from robustsurg_deploy.training.label_space import set_ids
from robustsurg_deploy.training.segmentation.batches import Batch
from robustsurg_deploy.training.segmentation.frames import resize
from robustsurg_deploy.training.segmentation.terms import FrozenNetwork

MIN_VALIDATED_IOU = 25


def confusion_on(batches: Iterable[Batch], alignment: Alignment, network: FrozenNetwork) -> Array:
    count = len(alignment.names)
    confusion = np.zeros((count, count + 1), np.int64)
    for batch in batches:
        logits = network(batch.images, batch.tokens).logits
        predicted = resize(logits, (batch.labels.shape[1], batch.labels.shape[2])).argmax(dim=1)
        truth = set_ids(batch.labels).cpu().numpy()
        guess = predicted.cpu().numpy()
        confusion += metrics.confusion_matrix(
            alignment.from_truth[truth], alignment.from_model[guess], count
        )
    return confusion


def scores_of(confusion: Array, alignment: Alignment) -> dict[str, float]:
    scores = {"validation_miou": float(metrics.mean_iou(confusion))}
    if (merged := metrics.merge_as_endovit(confusion, alignment.names)) is not None:
        scores["validation_merged_miou"] = float(metrics.mean_iou(merged))
    return scores


def judged(
    classes: tuple[ClassInfo, ...],
    confusion: Array,
    alignment: Alignment,
    kinds: Collection[str] = (),
) -> tuple[ClassInfo, ...]:
    """A class that the held-out frames show is validated if it scores well enough there.

    The others stay as they are, as do the background and those that the labels cannot tell apart.
    Classes named for `kinds` are scored as one, since another output gives instruments their names.
    """
    ious, shared = metrics.class_metrics(confusion)["iou"], alignment.from_model[: len(classes)]
    is_shown = np.append(confusion.sum(axis=1) > 0, False)
    named = {
        i for info, i in zip(classes, shared, strict=True) if info.name in kinds and i < len(ious)
    }
    if ids := sorted(named):
        both = confusion[np.ix_(ids, ids)].sum()
        ious[ids] = 100 * both / max(1, confusion[ids].sum() + confusion[:, ids].sum() - both)
    return tuple(
        info.model_copy(update={"validated": bool(ious[index] >= MIN_VALIDATED_IOU)})
        if is_shown[index] and (shared == index).sum() == 1 and info.role != "background"
        else info
        for info, index in zip(classes, shared, strict=True)
    )
