"""How frames reach a network: changed anew at each step, perhaps with lessons, or from a cache."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Protocol

import torch
from accelerate import Accelerator
from torch import Tensor

from robustsurg_deploy.description.model import ModelDescription
from robustsurg_deploy.models.segmentation import SegmentationNetwork
from robustsurg_deploy.support.arrays import Size
from robustsurg_deploy.training.features.cache import Entry, FeatureCache
from robustsurg_deploy.training.recipe import SegmentationRecipe
from robustsurg_deploy.training.sampling import TrainingFrames
from robustsurg_deploy.training.segmentation import observations, views
from robustsurg_deploy.training.segmentation.batches import Batch, BatchAugmenter
from robustsurg_deploy.training.segmentation.frames import FrameStore, resize
from robustsurg_deploy.training.segmentation.lessons import Lesson, TaughtFrames, Teacher
from robustsurg_deploy.training.segmentation.plan import RunPlan
from robustsurg_deploy.training.segmentation.relabelling import narrow_labels

STORE_SCALE = 1.5  # frames are kept larger than the canvas, so that zooming in finds detail
CACHE_FOLDER = "features"  # in the run's folder


class Feed(Protocol):
    @property
    def store(self) -> FrameStore: ...

    @property
    def frames(self) -> TrainingFrames: ...

    def batch(self, loaded: Any) -> Batch:
        """From items of `frames`, collated and on the device."""

    def plain_batch(self, indices: Tensor) -> Batch:
        """Of the store's frames, unchanged."""

    def held_out_batches(self) -> Iterator[Batch]: ...

    def observe(self, network: SegmentationNetwork) -> observations.Observations:
        """What the familiarity tests are fitted to."""


def _load_frames(
    recipe: SegmentationRecipe, plan: RunPlan, size: Size, accelerator: Accelerator
) -> tuple[FrameStore, FrameStore]:
    """To train on, at `size`, and to validate on."""
    data = recipe.data
    store = FrameStore(
        plan.sources, size, recipe.framing, data.balance_videos, data.balance_classes
    )
    held_out = FrameStore([plan.held_out], recipe.input_size, recipe.framing)
    plan.check.finish(plan.may_share_videos, shown=accelerator.is_main_process)
    if data.labellers:
        narrow_labels(store, plan.labels, data.labellers, accelerator.device)
    return store, held_out


def _open_cache(
    recipe: SegmentationRecipe, out: Path, description: ModelDescription, device: torch.device
) -> FeatureCache:
    return FeatureCache(recipe.feature_cache.folder or out / CACHE_FOLDER, description, device)


class LiveFeed:
    def __init__(
        self, recipe: SegmentationRecipe, plan: RunPlan, canvas: Size, accelerator: Accelerator
    ) -> None:
        self._recipe = recipe
        self._plan = plan
        self._device = accelerator.device
        self._augment = BatchAugmenter(recipe.augmentation, plan.labels, canvas, self._device)
        size = round(STORE_SCALE * canvas[0]), round(STORE_SCALE * canvas[1])
        self.store, self._held_out = _load_frames(recipe, plan, size, accelerator)
        self.frames: TrainingFrames = self.store

    def batch(self, loaded: Any) -> Batch:
        return self._augment(loaded, self._recipe.input_size)

    def plain_batch(self, indices: Tensor) -> Batch:
        scenes, labels = self.store.batch(indices, self._device)
        return Batch(resize(scenes, self._recipe.input_size, antialias=True), labels, scenes)

    def held_out_batches(self) -> Iterator[Batch]:
        for chunk in torch.arange(len(self._held_out)).split(self._recipe.schedule.batch_size):
            images, labels = self._held_out.batch(chunk, self._device)
            yield Batch(images, labels, images)

    def observe(self, network: SegmentationNetwork) -> observations.Observations:
        return observations.observe_frames(network, self._plan.description, self._plan.sources)


class TaughtFeed(LiveFeed):
    """For a teacher with a frozen backbone, which sees each frame once, as it is."""

    def __init__(
        self,
        recipe: SegmentationRecipe,
        plan: RunPlan,
        teacher: Teacher,
        out: Path,
        accelerator: Accelerator,
    ) -> None:
        super().__init__(recipe, plan, recipe.input_size, accelerator)
        cache = _open_cache(recipe, out, teacher.description, self._device)
        with accelerator.main_process_first():
            self.frames = TaughtFrames(self.store, teacher, cache, self._device)

    def batch(self, loaded: tuple[Tensor, Lesson]) -> Batch:
        planes, lessons = loaded
        return self._augment(planes, self._recipe.input_size, lessons)


class CachedFeed:
    """For a frozen backbone, which then sees each view once and not once an epoch."""

    def __init__(
        self, recipe: SegmentationRecipe, plan: RunPlan, out: Path, accelerator: Accelerator
    ) -> None:
        self._plan = plan
        self._device = accelerator.device
        self._batch_size = recipe.schedule.batch_size
        size = recipe.input_size
        augment = BatchAugmenter(recipe.augmentation, plan.labels, size, torch.device("cpu"))
        self.store, held_out = _load_frames(recipe, plan, size, accelerator)
        cache = _open_cache(recipe, out, plan.description, self._device)
        copies = recipe.feature_cache.copies * len(self.store)
        counts = [round(copies * source.share) for source in plan.sources]
        with accelerator.main_process_first(), torch.random.fork_rng():
            plain = views.plain_views(self.store, cache)
            changed = views.changed_views(self.store, cache, augment, counts)
            self._held_out = views.CachedViews(held_out, views.plain_views(held_out, cache))
        self.frames = views.CachedViews(self.store, plain + changed)

    def batch(self, loaded: tuple[Entry, Tensor]) -> Batch:
        return views.as_batch(loaded)

    def plain_batch(self, indices: Tensor) -> Batch:
        return self.frames.batch(indices, self._device)

    def held_out_batches(self) -> Iterator[Batch]:
        for chunk in torch.arange(len(self._held_out)).split(self._batch_size):
            yield self._held_out.batch(chunk, self._device)

    def observe(self, network: SegmentationNetwork) -> observations.Observations:
        return observations.observe_views(network, self.frames, self.store, self._plan.sources)
