"""Which frames each step trains on. Its number alone decides, so a run can resume anywhere."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from robustsurg_deploy.support.cores import usable_cores

MAX_WORKERS = 8


class Stream(IntEnum):
    """What a seed is for."""

    STEP = 0
    EPOCH = 1
    FRAMES = 2
    COPIES = 3


@dataclass(frozen=True)
class Seeds:
    run: int
    process: int

    def of(self, stream: Stream, number: int) -> int:
        key = [self.run, self.process, stream, number]
        return int(np.random.SeedSequence(key).generate_state(1)[0])


class TrainingFrames(Dataset[Any]):
    """A dataset that says how often to draw each frame."""

    weights: Tensor
    is_in_memory: bool

    def __len__(self) -> int:
        return len(self.weights)


@dataclass(frozen=True)
class StepSampler:
    """Gives the frames' indices for each of `steps`."""

    weights: Tensor
    batch_size: int
    seeds: Seeds
    steps: range

    def __len__(self) -> int:
        return len(self.steps)

    def __iter__(self) -> Iterator[list[int]]:
        for step in self.steps:
            generator = torch.Generator().manual_seed(self.seeds.of(Stream.FRAMES, step))
            chosen = torch.multinomial(self.weights, self.batch_size, True, generator=generator)
            yield chosen.tolist()


def load_batches(
    frames: TrainingFrames, sampler: StepSampler, device: torch.device
) -> DataLoader[Any]:
    """Other processes read ahead, unless there is nothing to read and no GPU to keep fed."""
    on_gpu = device.type == "cuda"
    reads_ahead = on_gpu or not frames.is_in_memory
    workers = min(MAX_WORKERS, usable_cores()) if reads_ahead else 0
    return DataLoader(frames, batch_sampler=sampler, num_workers=workers, pin_memory=on_gpu)
