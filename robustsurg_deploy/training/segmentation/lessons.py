"""What a teacher with a frozen backbone says of each frame. It is too slow to ask at each step."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor
from torch.utils.data import default_collate

from robustsurg_deploy.description.model import ModelDescription
from robustsurg_deploy.models.segmentation import SegmentationOutput
from robustsurg_deploy.scope.inputs import model_input
from robustsurg_deploy.support.console import progress_bar
from robustsurg_deploy.support.pictures import read_image
from robustsurg_deploy.training.features.cache import Entry, FeatureCache, read_entry
from robustsurg_deploy.training.sampling import TrainingFrames
from robustsurg_deploy.training.segmentation.frames import FrameStore

COMPONENTS = 96  # of the backbone's tokens
SAMPLED_FRAMES, SAMPLED_TOKENS = 300, 40  # to find those
LEVELS_PER_NAT = 8
BATCH = 8


class Lesson(NamedTuple):
    """Of one frame, or with a leading axis of a batch."""

    surprise: Tensor  # hxwxK bytes: minus the log of each class's probability
    features: Tensor  # one row a token, in half precision; their mean square sum is about 1

    def logits(self) -> Tensor:
        return self.surprise / -LEVELS_PER_NAT


class Teacher(NamedTuple):
    description: ModelDescription
    run: Callable[[Tensor, Tensor | None], SegmentationOutput]  # of images and tokens


class TaughtFrames(TrainingFrames):
    """Each item is a frame's planes and its lesson."""

    def __init__(
        self, store: FrameStore, teacher: Teacher, cache: FeatureCache, device: torch.device
    ) -> None:
        self._store = store
        self.weights = store.weights
        self.is_in_memory = store.is_in_memory
        entries = _cached_entries(store, teacher.description, cache)
        self._lessons = _lessons_of(entries, teacher, device)

    def __getitem__(self, index: int) -> tuple[Tensor, Lesson]:
        return self._store[index], self._lessons[index]


def _cached_entries(
    store: FrameStore, description: ModelDescription, cache: FeatureCache
) -> list[Path]:
    entries = []
    with progress_bar("Caching frames", "frames", len(store)) as advance:
        for index, sample in enumerate(store.samples):
            image = read_image(sample.image)
            picture = model_input(image, store.scopes[index], description.input_size)
            entries.append(cache.add(torch.tensor(picture)))
            advance(1)
    return entries


def _lessons_of(entries: Sequence[Path], teacher: Teacher, device: torch.device) -> list[Lesson]:
    centre, projection = (each.to(device) for each in _main_components(entries))
    lessons: list[Lesson] = []
    with progress_bar("Asking the teacher", "frames", len(entries)) as advance:
        for first in range(0, len(entries), BATCH):
            loaded = default_collate([read_entry(path) for path in entries[first : first + BATCH]])
            batch = Entry(*(part.to(device) for part in loaded))
            tokens = batch.tokens()
            logits = teacher.run(batch.images(), tokens).logits.float().permute(0, 2, 3, 1)
            surprise = (-LEVELS_PER_NAT * logits.log_softmax(dim=3)).round().clamp(max=255)
            features = (tokens.permute(0, 2, 3, 1) - centre) @ projection
            lessons += map(Lesson, surprise.byte().cpu(), features.half().cpu())
            advance(len(tokens))
    return lessons


def _main_components(entries: Sequence[Path]) -> tuple[Tensor, Tensor]:
    """The tokens' mean, and a matrix that projects them.

    Each component is half whitened, or the first few, which tell the border, would be all.
    """
    every = -(-len(entries) // SAMPLED_FRAMES)
    with torch.random.fork_rng():
        torch.manual_seed(0)
        rows = []
        for entry in map(read_entry, entries[::every]):
            tokens = (entry.levels * entry.step).flatten(0, 1)
            rows.append(tokens[torch.randint(len(tokens), (SAMPLED_TOKENS,))])
        sample = torch.cat(rows)
        _, spreads, directions = torch.pca_lowrank(sample, min(COMPONENTS, len(sample) - 1))
    centre = sample.mean(dim=0)
    projection = directions / spreads.sqrt()
    size = ((sample - centre) @ projection).square().sum(dim=1).mean().sqrt()
    return centre, projection / size
