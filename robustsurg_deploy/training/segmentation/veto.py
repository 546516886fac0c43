"""Fit a veto's own vote to a finished network, on training frames alone."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from robustsurg_deploy.models.segmentation import SegmentationNetwork
from robustsurg_deploy.support.arrays import IGNORE, Array
from robustsurg_deploy.training.segmentation.batches import Batch
from robustsurg_deploy.training.segmentation.frames import FrameStore
from robustsurg_deploy.training.segmentation.plan import RunPlan

RIDGE = 0.1
FOLDS = 5
MISSED = 0.04  # of any set's frames that show the organs, in videos left out of the fit
LEAST_FRAMES = 50  # on each side, and of a set that may decide the threshold
LOGITS_PER_UNIT = 10  # the targets are -1 and 1
BATCH = 8


class Examples(NamedTuple):
    """One row a frame."""

    features: Array
    shows_organs: Array
    sets: Array
    videos: Array

    def where(self, is_chosen: Array) -> "Examples":
        return Examples(*(column[is_chosen] for column in self))


def fit_veto(
    network: SegmentationNetwork,
    plan: RunPlan,
    store: FrameStore,
    plain_batch: Callable[[Tensor], Batch],
) -> None:
    """In place. The vote stays as it was unless the labels give enough examples of both sides."""
    if not network.veto or not network.veto.vote:
        return
    is_vetoed = network.veto.is_vetoed.flatten().bool().cpu()
    shows, lacks = _sides(plan, store, is_vetoed)
    if min(shows.sum(), lacks.sum()) < LEAST_FRAMES:
        return
    (frames,) = np.nonzero(shows | lacks)
    batches = map(plain_batch, torch.from_numpy(frames).split(BATCH))
    pooled = [network(batch.images, batch.tokens).scene().flatten(1) for batch in batches]
    videos = np.unique([store.samples[index].video for index in frames], return_inverse=True)[1]
    features = torch.cat(pooled).double().cpu().numpy()
    weights, bias = fit_vote(
        Examples(features, shows[frames], store.source_indices[frames], videos)
    )
    network.veto.set_vote(torch.from_numpy(weights), bias)


def _sides(plan: RunPlan, store: FrameStore, is_vetoed: Tensor) -> tuple[Array, Array]:
    """The frames whose labels insist on one of the organs, and those whose labels allow none."""
    membership = plan.labels.membership()[:IGNORE]
    insists = ~membership[:, ~is_vetoed].any(dim=1).numpy()
    allows = membership[:, is_vetoed].any(dim=1).numpy()
    has_label = store.has_label[:, :IGNORE]
    is_surgery = np.array([source.is_familiar for source in plan.sources])[store.source_indices]
    shows = np.asarray(has_label[:, insists].any(axis=1))
    lacks = has_label.any(axis=1) & ~has_label[:, allows].any(axis=1)
    return shows, lacks & is_surgery


def fit_vote(examples: Examples) -> tuple[Array, float]:
    """Weights and a bias that give a logit, which is 0 at the threshold."""
    folds = examples.videos % FOLDS
    unseen = np.zeros(len(folds))
    for fold in np.unique(folds):
        others = examples.where(folds != fold)
        if others.shows_organs.any() and not others.shows_organs.all():
            weights, bias = _ridge(others)
            unseen[folds == fold] = examples.features[folds == fold] @ weights + bias
    shown, their_sets = unseen[examples.shows_organs], examples.sets[examples.shows_organs]
    by_set = [shown[their_sets == each] for each in np.unique(their_sets)]
    levels = [np.quantile(scores, MISSED) for scores in by_set if len(scores) >= LEAST_FRAMES]
    weights, bias = _ridge(examples)
    return LOGITS_PER_UNIT * weights, LOGITS_PER_UNIT * float(bias - min(levels, default=0))


def _ridge(examples: Examples) -> tuple[Array, float]:
    """Both sides weigh the same, and within a side a set weighs as the root of its size."""
    features, shows = examples.features, examples.shows_organs
    groups = 2 * examples.sets + shows
    shares = np.bincount(groups)[groups] ** -0.5
    shares /= 2 * np.where(shows, shares[shows].sum(), shares[~shows].sum())
    centre, spread = shares @ features, features.std(axis=0)
    scale = spread + 0.1 * spread.mean()  # tames dead channels
    scaled = (features - centre) / scale
    weighted = scaled.T * shares
    gram = weighted @ scaled + RIDGE * np.eye(len(centre))
    weights = np.linalg.solve(gram, weighted @ np.where(shows, 1, -1)) / scale
    return weights, float(-centre @ weights)
