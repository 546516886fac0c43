"""Logits in little room, from which the very same mask is made at any size."""

import zlib
from dataclasses import dataclass

import cv2
import numpy as np

from robustsurg_deploy.runtime.instruments.instance_map import NEIGHBOURS
from robustsurg_deploy.runtime.upsampling import winning_classes
from robustsurg_deploy.support.arrays import Array

STEP = 1 / 24


@dataclass(frozen=True)
class PackedLogits:
    shape: tuple[int, ...]
    steps: bytes  # a byte for each: how far it is below its cell's winner, which alone has 0
    exact: Array  # those that place a boundary

    @classmethod
    def of(cls, logits: Array) -> "PackedLogits":
        winners = winning_classes(logits)
        steps = ((logits.max(axis=0) - logits) / STEP).round().clip(1, 255).astype(np.uint8)
        np.put_along_axis(steps, winners[None], 0, axis=0)
        return cls(steps.shape, zlib.compress(steps.tobytes(), 1), logits[_rivals(steps)])

    def unpacked(self) -> Array:
        steps = np.frombuffer(zlib.decompress(self.steps), np.uint8).reshape(self.shape)
        rivals = _rivals(steps)
        exact = np.zeros(self.shape, np.float32)
        exact[rivals] = self.exact
        highest = (exact * (steps == 0)).sum(axis=0)
        return np.where(rivals, exact, highest - steps * np.float32(STEP))


def _rivals(steps: Array) -> Array:
    """At each cell beside a boundary, the classes that win it or a neighbour.

    `upsample_argmax` compares no other logits.
    """
    wins = (steps == 0).view(np.uint8)
    wins_nearby = np.stack([cv2.dilate(plane, NEIGHBOURS) for plane in wins])
    return wins_nearby.view(bool) & (wins_nearby.sum(axis=0, dtype=np.uint8) > 1)
