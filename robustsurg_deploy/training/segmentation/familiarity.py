"""Fit the tests behind `result.familiar`, on training frames alone."""

import base64
import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from robustsurg_deploy.description.familiarity import ColourTest, DistanceTest
from robustsurg_deploy.description.model import ModelDescription
from robustsurg_deploy.models.segmentation import SegmentationNetwork
from robustsurg_deploy.runtime.familiarity import scorer
from robustsurg_deploy.support.arrays import Array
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
QUANTILE = 0.99  # each test passes this share of every set, in videos left out of its fit
# How another operating room's camera may differ and still count as familiar.
ORDINARY = Augmentation(
    scale=(1, 1.6), stretch=0.2, jitter=0.2, hue=0.015, white_balance=0.08, gamma=0.2, blur=0.3
)
IN_A_SCOPE = Augmentation(scale=(1, 2), stretch=0.3, scope_circle=0.5)


def fit_familiarity(
    network: SegmentationNetwork, description: ModelDescription, sources: Sequence[Source]
) -> tuple[Test, ...]:
    """A distance test for each place, and a linear test for each kind of unfamiliar example."""
    (usual, swapped, miscoloured, *strangers), (videos, owners), parts = _collect(
        network, description, sources
    )
    groups = np.unique(videos, return_inverse=True)[1]
    folds = (groups if groups.max() else np.arange(len(videos))) % FOLDS

    def with_threshold(fit: Callable[..., Test], *sets: Array) -> Test:
        unseen = np.zeros(len(usual))
        for fold in np.unique(folds):
            test = fit(*(each[folds != fold] for each in sets))
            unseen[folds == fold] = scorer(test)(usual[folds == fold])
        levels = [np.quantile(unseen[owners == owner], QUANTILE) for owner in np.unique(owners)]
        # A linear score's own midpoint, 0, is never made stricter.
        return fit(*sets).model_copy(update={"threshold": float(max(0, *levels))})

    by_colour = functools.partial(_fit_linear, parts[-1].stop)
    by_content = functools.partial(_fit_linear, usual.shape[1])
    return (
        *(with_threshold(functools.partial(_fit_distance, part), usual) for part in parts),
        *(with_threshold(by_colour, usual, twin) for twin in (swapped, miscoloured)),
        *(with_threshold(by_content, usual, each) for each in strangers),
    )


def _collect(
    network: SegmentationNetwork, description: ModelDescription, sources: Sequence[Source]
) -> tuple[list[Array], tuple[Array, Array], list[slice]]:
    """Statistics of frames and of their unfamiliar twins; their videos and sets; places' slices.

    Frames are resized as the runtime resizes them, since the statistics notice sharpness.
    """
    torch.manual_seed(0)
    every = -(-sum(len(source.samples) for source in sources) // MAX_FRAMES)
    thinned = [replace(s, samples=s.samples[::every]) for s in sources if s.is_familiar]
    size, device = description.input_size, network.mean.device
    frames = FrameStore(thinned, size, description.framing)
    examples = [source for source in sources if not source.is_familiar]
    strangers = FrameStore(examples, size, description.framing) if examples else None
    zoom, put_in_scope = (
        SceneAugmenter(each, LabelSpace(description.class_names), device)
        for each in (ORDINARY, IN_A_SCOPE)
    )
    indices = torch.randperm(len(frames)).repeat(2)[: max(MAX_FRAMES, len(frames))]
    rows = []
    for number, chunk in enumerate(indices.split(BATCH)):
        images, labels = frames.batch(chunk, device)
        if number % 4 == 1:
            images = zoom(images, labels, size)[0]
        if number % 2 == 1:
            images = change_appearance(images, grey(images) > 0.01, ORDINARY)
        views = [images, images.flip(1), _miscoloured(images)]
        if strangers:
            pictures, labels = strangers.batch(torch.randint(len(strangers), chunk.shape), device)
            views.append(put_in_scope(_coloured_like(pictures, images), labels, size)[0])
        outputs = [network(view) for view in views]
        rows.append(torch.stack([output.statistics() for output in outputs]))
    videos = np.array([frames.samples[index].video for index in indices.tolist()])
    origins = videos, frames.source_indices[indices.numpy()]
    statistics = list(torch.cat(rows, dim=1).double().cpu().numpy())
    return statistics, origins, outputs[0].statistics_parts()[:PLACES]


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


def _coloured_like(pictures: Tensor, frames: Tensor) -> Tensor:
    """Two in three get the frames' warmth, by a gain for each channel or by tinting their grey."""
    wanted = frames.mean(dim=(2, 3), keepdim=True)
    faded = torch.lerp(pictures, grey(pictures), uniform(pictures, -0.5, 1).clamp(min=0))
    gain = (wanted / wanted.mean(dim=1, keepdim=True).clamp(min=0.01)) ** uniform(
        pictures, 0.5, 1.5
    )
    gain = (
        gain
        * grey(faded).mean(dim=(2, 3), keepdim=True)
        / faded.mean(dim=(2, 3), keepdim=True).clamp(min=0.01)
    )
    return torch.where(chance(pictures, 2 / 3), (faded * gain).clamp(0, 1), pictures)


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


def _fit_linear(stop: int, usual: Array, strange: Array) -> ColourTest:
    """Ridge regression to -0.5 for usual frames and 0.5 for their twins."""
    values = np.vstack([usual, strange])[:, :stop]
    centre, scale = _centre_and_scale(values)
    scaled, targets = (values - centre) / scale, np.repeat([-0.5, 0.5], len(usual))
    gram = scaled.T @ scaled + RIDGE * len(values) * np.eye(stop)
    weights = np.linalg.solve(gram, scaled.T @ targets) / scale
    return ColourTest(weights=weights.tolist(), bias=float(-centre @ weights))
