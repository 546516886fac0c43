"""What the segmenter gives for one frame."""

from dataclasses import dataclass, field
from functools import cached_property

import cv2
import numpy as np

from robustsurg_deploy.arrays import Array, Image, Mask
from robustsurg_deploy.runtime.upsampling import place_in_frame
from robustsurg_deploy.scope import Box, Scope
from robustsurg_deploy.video.frame import Frame


@dataclass(frozen=True)
class Result:
    mask: Mask = field(repr=False)  # HxW uint8 class ids
    familiar: bool | None  # False if unlike the training data; None if the model cannot tell
    box: Box  # the scope's picture; the mask is 0 outside it
    logits: Array = field(repr=False)  # Kxhxw, covering the box
    source: Frame = field(repr=False)
    seconds: float = 0.0  # that the model took, with resizing and smoothing
    outline: Array | None = field(default=None, repr=False)  # of the picture, if not the box

    @property
    def index(self) -> int:
        return self.source.index

    @property
    def time(self) -> float:
        """Seconds since the source's first frame."""
        return self.source.time

    @property
    def frame(self) -> Image:
        return self.source.pixels

    @property
    def scope(self) -> Scope:
        return Scope(self.box, self.outline)

    @cached_property
    def coarse_confidence(self) -> Array:
        """hxw: the probability of the winning class."""
        return 1 / np.exp(self.logits - self.logits.max(axis=0)).sum(axis=0)

    @cached_property
    def confidence(self) -> Array:
        """HxW float32: the probability of the winning class, and 1 outside the box."""
        inside = cv2.resize(self.coarse_confidence, self.box.size[::-1])
        return place_in_frame(inside, self.box, self.mask.shape, fill=1)
