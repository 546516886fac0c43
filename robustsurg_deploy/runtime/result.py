"""What the segmenter gives for one frame."""

# mypy takes a lazy field for one with a default.
# mypy: disable-error-code="misc"

from dataclasses import dataclass, field
from functools import cached_property

import cv2
import numpy as np

from robustsurg_deploy.runtime.instruments.instrument import Instrument
from robustsurg_deploy.runtime.upsampling import FineMask, place_in_frame
from robustsurg_deploy.scope.geometry import Box, Scope
from robustsurg_deploy.support.arrays import Array, Image, Mask, Size
from robustsurg_deploy.support.lazy import Lazy, as_given
from robustsurg_deploy.video.frame import Frame


@dataclass(frozen=True)
class Result:
    mask: Lazy[Mask] = Lazy()  # HxW uint8 class ids
    familiar: bool | None  # False if unlike the training data; None if the model cannot tell
    box: Box  # the scope's picture; the mask is 0 outside it
    logits: Array  # Kxhxw, covering the box
    source: Frame
    stage_seconds: dict[str, float] = field(default_factory=dict)
    outline: Array | None = None  # of the picture, if not the box
    instruments: Lazy[list[Instrument]] = Lazy(list)
    model_input: Image | None = None  # what the network saw

    def __repr__(self) -> str:
        return f"Result(familiar={self.familiar}, box={self.box}, seconds={self.seconds})"

    @property
    def seconds(self) -> float:
        """That the model took, with resizing and smoothing."""
        return sum(self.stage_seconds.values())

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

    def mask_inside(self, size: Size) -> Mask:
        """The mask of the box alone at any size, without making the whole one for it."""
        if isinstance(given := as_given(self, "mask"), FineMask):
            return given.inside(size)
        inside = self.box.crop(self.mask)
        return cv2.resize(inside, size[::-1], interpolation=cv2.INTER_NEAREST_EXACT)

    @cached_property
    def coarse_confidence(self) -> Array:
        """hxw: the probability of the winning class."""
        return 1 / np.exp(self.logits - self.logits.max(axis=0)).sum(axis=0)

    @cached_property
    def confidence(self) -> Array:
        """HxW float32: the probability of the winning class, and 1 outside the box."""
        inside = cv2.resize(self.coarse_confidence, self.box.size[::-1])
        return place_in_frame(inside, self.box, self.source.size, fill=1)
