"""A network's statistics of training frames, and of their unfamiliar twins."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from robustsurg_deploy.description.model import ModelDescription
from robustsurg_deploy.models.segmentation import SegmentationNetwork
from robustsurg_deploy.support.arrays import Array
from robustsurg_deploy.training.augment.photometric import change_appearance, grey, turn_hue
from robustsurg_deploy.training.augment.randomness import chance, smooth_field, uniform
from robustsurg_deploy.training.augment.scenes import SceneAugmenter
from robustsurg_deploy.training.label_space import LabelSpace
from robustsurg_deploy.training.recipe import Augmentation
from robustsurg_deploy.training.segmentation.frames import FrameStore
from robustsurg_deploy.training.segmentation.sources import Source
from robustsurg_deploy.training.segmentation.views import CachedViews

MAX_FRAMES = 1200
BATCH = 8
PLACES = 3  # the deeper ones separate strangers from new patients poorly
# How another operating room's camera may differ and still count as familiar.
ORDINARY = Augmentation(
    scale=(1, 1.6), stretch=0.2, jitter=0.2, hue=0.015, white_balance=0.08, gamma=0.2, blur=0.3
)
IN_A_SCOPE = Augmentation(scale=(1, 2), stretch=0.3, scope_circle=0.5)


@dataclass(frozen=True)
class Observations:
    """Each array has one row a frame."""

    usual: Array
    miscoloured: list[Array]  # the same frames in colours that tissue does not have
    strangers: list[Array]  # pictures that are not surgery, if the recipe has any
    videos: Array
    sets: Array
    places: list[slice]  # of the statistics; each gets a distance test
    colour_stop: int  # the statistics before it are those that tell colour


def observe_frames(
    network: SegmentationNetwork, description: ModelDescription, sources: Sequence[Source]
) -> Observations:
    """Frames are resized as the runtime resizes them, since the statistics notice sharpness."""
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
        versions = [images, images.flip(1), _miscoloured(images)]
        if strangers:
            pictures, labels = strangers.batch(torch.randint(len(strangers), chunk.shape), device)
            versions.append(put_in_scope(_coloured_like(pictures, images), labels, size)[0])
        outputs = [network(each) for each in versions]
        rows.append(torch.stack([output.statistics() for output in outputs]))
    usual, swapped, miscoloured, *strange = torch.cat(rows, dim=1).double().cpu().numpy()
    places = outputs[0].statistics_parts()[:PLACES]
    videos, sets = _origins(frames, indices.numpy())
    return Observations(
        usual, [swapped, miscoloured], strange, videos, sets, places, places[-1].stop
    )


def observe_views(
    network: SegmentationNetwork, views: CachedViews, store: FrameStore, sources: Sequence[Source]
) -> Observations:
    """A frozen backbone does not run again, so only the stem's statistics see a twin's colours."""
    torch.manual_seed(0)
    device = network.mean.device
    frames = np.array([view.frame for view in views.views])
    is_familiar = torch.tensor(
        [sources[index].is_familiar for index in store.source_indices[frames]]
    )
    is_plain = torch.arange(len(views)) < len(store)
    (familiar,) = (is_familiar & is_plain).nonzero(as_tuple=True)
    (examples,) = (~is_familiar).nonzero(as_tuple=True)
    indices = familiar[torch.randperm(len(familiar))[: 2 * MAX_FRAMES]]
    rows = []
    for chunk in indices.split(BATCH):
        batch = views.batch(chunk, device)
        versions = batch.images, batch.images.flip(1), _miscoloured(batch.images)
        outputs = [network(each, batch.tokens) for each in versions]
        if len(examples):
            strange_batch = views.batch(examples[torch.randint(len(examples), chunk.shape)], device)
            outputs.append(network(strange_batch.images, strange_batch.tokens))
        rows.append(torch.stack([output.statistics() for output in outputs]))
    usual, swapped, miscoloured, *strange = torch.cat(rows, dim=1).double().cpu().numpy()
    places = outputs[0].statistics_parts()
    videos, sets = _origins(store, frames[indices.numpy()])
    return Observations(
        usual, [swapped, miscoloured], strange, videos, sets, places, places[0].stop
    )


def _origins(store: FrameStore, frames: Array) -> tuple[Array, Array]:
    """The video and the set of each frame."""
    videos = np.array([store.samples[index].video for index in frames])
    return videos, store.source_indices[frames]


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
