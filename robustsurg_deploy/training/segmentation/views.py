"""Frames as fixed views whose backbone features are cached: each as it is, and changed copies."""

import itertools
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from robustsurg_deploy.support.console import progress_bar
from robustsurg_deploy.training.features.cache import Entry, FeatureCache, read_entry
from robustsurg_deploy.training.sampling import Seeds, Stream, TrainingFrames
from robustsurg_deploy.training.segmentation.batches import Batch, BatchAugmenter
from robustsurg_deploy.training.segmentation.frames import FrameStore

GROUP = 4  # copies are made in groups, since some changes borrow from a neighbour


@dataclass(frozen=True)
class View:
    frame: int  # its index in the store
    entry: Path
    labels: bytes  # compressed


def as_batch(loaded: tuple[Entry, Tensor]) -> Batch:
    entries, labels = loaded
    images = entries.images()
    return Batch(images, labels.long(), images, entries.tokens())


class CachedViews(TrainingFrames):
    """Each item is a cache entry and its HxW labels. A frame's views share its weight."""

    is_in_memory = False

    def __init__(self, store: FrameStore, views: Sequence[View]) -> None:
        self.views = views
        self._size = store.size
        frames = torch.tensor([view.frame for view in views])
        self.weights = store.weights[frames] / frames.bincount()[frames]

    def __getitem__(self, index: int) -> tuple[Entry, Tensor]:
        view = self.views[index]
        labels = np.frombuffer(zlib.decompress(view.labels), np.int32).reshape(self._size)
        return read_entry(view.entry), torch.tensor(labels)

    def batch(self, indices: Tensor, device: torch.device) -> Batch:
        entries, labels = torch.utils.data.default_collate([self[i] for i in indices.tolist()])
        return as_batch((Entry(*(part.to(device) for part in entries)), labels.to(device)))


def _cached(cache: FeatureCache, frames: Tensor, images: Tensor, labels: Tensor) -> Iterator[View]:
    pictures = (255 * images).round().byte().permute(0, 2, 3, 1)
    for frame, picture, plane in zip(frames.tolist(), pictures, labels, strict=True):
        packed = zlib.compress(plane.int().numpy().tobytes(), 1)
        yield View(frame, cache.add(picture), packed)


def plain_views(store: FrameStore, cache: FeatureCache) -> list[View]:
    views: list[View] = []
    with progress_bar("Caching frames", "frames", len(store)) as advance:
        for frames in torch.arange(len(store)).split(GROUP):
            views += _cached(cache, frames, *store.batch(frames))
            advance(len(frames))
    return views


def changed_views(
    store: FrameStore, cache: FeatureCache, augment: BatchAugmenter, counts: Sequence[int]
) -> list[View]:
    """About `counts` of each source, from its frames in turn.

    The run's seed has no part in them, so other runs, and those that ask for more, reuse them.
    """
    views: list[View] = []
    with progress_bar("Caching copies", "copies", sum(counts)) as advance:
        for source, count in enumerate(counts):
            seeds = Seeds(0, source)
            (members,) = np.nonzero(store.source_indices == source)
            order = itertools.cycle(np.random.default_rng(source).permutation(members).tolist())
            for number in range(round(count / GROUP)):
                frames = torch.tensor(list(itertools.islice(order, GROUP)))
                torch.manual_seed(seeds.of(Stream.COPIES, number))
                batch = augment(torch.stack([store[int(frame)] for frame in frames]), store.size)
                views += _cached(cache, frames, batch.images, batch.labels)
                advance(GROUP)
    return views
