"""Fit the tests behind `result.familiar`, on training frames alone."""

import base64
import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from robustsurg_deploy.arrays import Array
from robustsurg_deploy.description import ColourTest, DistanceTest, ModelDescription
from robustsurg_deploy.models.segmentation import SegmentationNetwork
from robustsurg_deploy.runtime.familiarity import scorer
from robustsurg_deploy.training.augment.photometric import change_appearance, grey, turn_hue
from robustsurg_deploy.training.augment.randomness import chance, smooth_field, uniform
from robustsurg_deploy.training.augment.scenes import SceneAugmenter
from robustsurg_deploy.training.label_space import LabelSpace
from robustsurg_deploy.training.recipe import Augmentation
from robustsurg_deploy.training.segmentation.frames import FrameStore
from robustsurg_deploy.training.segmentation.sources import Source

Test = DistanceTest | ColourTest
MAX_FRAMES, BATCH = 1200, 8
PLACES = 3  # the deeper ones separate strangers from new patients poorly
AXES, FOLDS, RIDGE, FLOOR = 24, 5, 0.01, 1e-3
QUANTILE = 0.99  # each test passes this share of frames from videos left out of its fit
# How another operating room's camera may differ and still count as familiar.
ORDINARY = Augmentation(
    scale=(1, 1.6), stretch=0.2, jitter=0.2, hue=0.015, white_balance=0.08, gamma=0.2, blur=0.3
)


def fit_familiarity(
    network: SegmentationNetwork, description: ModelDescription, sources: Sequence[Source]
) -> tuple[Test, ...]:
    """A distance test for each place, and a colour test for each way of miscolouring."""
    (usual, *twins), videos, parts = _collect(network, description, sources)
    groups = np.unique(videos, return_inverse=True)[1]
    folds = (groups if groups.max() else np.arange(len(videos))) % FOLDS

    def with_threshold(fit: Callable[..., Test], *sets: Array) -> Test:
        unseen = [
            scorer(fit(*(each[folds != fold] for each in sets)))(usual[folds == fold])
            for fold in np.unique(folds)
        ]
        # A colour score's own midpoint, 0, is never made stricter.
        threshold = max(0.0, float(np.quantile(np.concatenate(unseen), QUANTILE)))
        return fit(*sets).model_copy(update={"threshold": threshold})

    colour = functools.partial(_fit_colour, parts[-1].stop)
    return (
        *(with_threshold(functools.partial(_fit_distance, part), usual) for part in parts),
        *(with_threshold(colour, usual, twin) for twin in twins),
    )


def _collect(
    network: SegmentationNetwork, description: ModelDescription, sources: Sequence[Source]
) -> tuple[list[Array], list[str], list[slice]]:
    """Statistics of frames and of their BGR and miscoloured twins; videos; each place's slice.

    Frames are resized as the runtime resizes them, since the statistics notice sharpness.
    """
    torch.manual_seed(0)
    every = -(-sum(len(source.samples) for source in sources) // MAX_FRAMES)
    thinned = [replace(s, samples=s.samples[::every]) for s in sources if s.is_familiar]
    size, device = description.input_size, network.mean.device
    frames = FrameStore(thinned, size, description.framing, device)
    zoom = SceneAugmenter(ORDINARY, LabelSpace(description.class_names), device)
    indices = torch.randperm(len(frames)).repeat(2)[: max(MAX_FRAMES, len(frames))]
    rows = []
    for number, chunk in enumerate(indices.split(BATCH)):
        images, labels = frames.batch(chunk)
        if number % 4 == 1:
            images = zoom(images, labels, size)[0]
        if number % 2 == 1:
            images = change_appearance(images, grey(images) > 0.01, ORDINARY)
        outputs = [network(view) for view in (images, images.flip(1), _miscoloured(images))]
        rows.append(torch.stack([output.statistics() for output in outputs]))
    videos = [frames.items[index][1].video for index in indices.tolist()]
    statistics = list(torch.cat(rows, dim=1).double().cpu().numpy())
    return statistics, videos, outputs[0].statistics_parts()[:PLACES]


def _miscoloured(images: Tensor) -> Tensor:
    """Colours that tissue does not have, over the whole frame or over two fifths of it."""
    turned = turn_hue(images, uniform(images, 0.14, 0.86) * 2 * math.pi).clamp(0, 1)
    faded, field = (
        torch.lerp(turned, grey(turned), uniform(images, 0, 0.7)),
        smooth_field(images, 4),
    )
    level = field.flatten(1).quantile(0.6, dim=1)[:, None, None, None]
    patched = torch.lerp(images, faded, (20 * (field - level) + 0.5).clamp(0, 1))
    return torch.where(chance(images, 1 / 3), turned, patched)


def _centre_and_scale(values: Array) -> tuple[Array, Array]:
    spread = values.std(axis=0)
    return values.mean(axis=0), spread + 0.1 * spread.mean() + FLOOR  # tames dead channels


def _fit_distance(part: slice, usual: Array) -> DistanceTest:
    centre, scale = _centre_and_scale(usual[:, part])
    _, singular, axes = np.linalg.svd((usual[:, part] - centre) / scale, full_matrices=False)
    count, variances = min(AXES, len(singular) // 4), singular**2 / len(usual)
    rows = np.vstack([centre, scale, axes[:count]]).astype("<f4")
    return DistanceTest(
        start=part.start,
        stop=part.stop,
        rows=base64.b64encode(rows.tobytes()).decode(),
        variances=(variances[:count] + FLOOR).tolist(),
        residual_variance=variances[count:].sum() / (len(centre) - count) + FLOOR,
    )


def _fit_colour(stop: int, usual: Array, strange: Array) -> ColourTest:
    """Ridge regression to -0.5 for usual frames and 0.5 for their twins."""
    values = np.vstack([usual, strange])[:, :stop]
    centre, scale = _centre_and_scale(values)
    scaled, targets = (values - centre) / scale, np.repeat([-0.5, 0.5], len(usual))
    gram = scaled.T @ scaled + RIDGE * len(values) * np.eye(stop)
    weights = np.linalg.solve(gram, scaled.T @ targets) / scale
    return ColourTest(weights=weights.tolist(), bias=float(-centre @ weights))
