"""What the segmenter gives for one frame."""

import io
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import cv2
import numpy as np
import PIL.Image

from robustsurg_deploy.description.model import ModelDescription
from robustsurg_deploy.description.views import View, counts_as_inside
from robustsurg_deploy.runtime.detections import as_detections
from robustsurg_deploy.runtime.instruments.instrument import Instruments
from robustsurg_deploy.runtime.upsampling import FineMask, place_in_frame
from robustsurg_deploy.scope.geometry import Box, Scope
from robustsurg_deploy.support.arrays import Array, Image, Mask, Size
from robustsurg_deploy.support.pictures import fitted
from robustsurg_deploy.video.frame import Frame

if TYPE_CHECKING:
    import supervision

    from robustsurg_deploy.drawing.overlay import OverlayStyle

SIZE_IN_A_NOTEBOOK = (960, 720)


@dataclass(frozen=True, kw_only=True, eq=False)
class Result:
    source: Frame
    description: ModelDescription  # of the model that gave it
    fine_mask: FineMask
    familiar: bool | None  # False if unlike the training data; None if the model cannot tell
    instruments: Instruments
    view: View | None = None  # where the scope is; None if the model cannot tell
    model_input: Image | None = None  # what the network saw
    stage_seconds: dict[str, float] = field(default_factory=dict)

    def __repr__(self) -> str:
        verdicts = f"view={self.view!r}, familiar={self.familiar}"
        names = [each.name for each in self.instruments]
        return f"Result(index={self.index}, {verdicts}, instruments={names})"

    def _repr_png_(self) -> bytes:
        """What a notebook shows."""
        encoded = io.BytesIO()
        picture = fitted(self.plot(), float(self.source.pixel_aspect), SIZE_IN_A_NOTEBOOK)
        picture.save(encoded, "PNG")
        return encoded.getvalue()

    def plot(self, style: "OverlayStyle | None" = None) -> PIL.Image.Image:
        """The frame with its overlay, as a new picture."""
        from robustsurg_deploy.drawing.overlay import Overlay  # a later stage, used as a tool

        return PIL.Image.fromarray(Overlay(self.description, style)(self))

    def to_supervision(self) -> "supervision.Detections":
        """The instruments, in order."""
        return as_detections(self.instruments, self.description.kinds, self.source.size)

    @property
    def is_inside(self) -> bool:
        """Whether to paint and measure it: True too if the model cannot tell the view."""
        return counts_as_inside(self.view)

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
        return self.fine_mask.scope

    @property
    def box(self) -> Box:
        """The scope's picture. The mask is 0 outside it."""
        return self.scope.box

    @property
    def logits(self) -> Array:
        """Kxhxw, covering the box."""
        return self.fine_mask.logits

    @property
    def mask(self) -> Mask:
        """HxW uint8 class ids."""
        return self.fine_mask.whole()

    def mask_inside(self, size: Size) -> Mask:
        """The mask of the box alone at any size, without making the whole one for it."""
        return self.fine_mask.inside(size)

    def unlisted_pixels(self) -> Array:
        """HxW bool: what the mask calls an instrument, and none of `instruments` holds."""
        unlisted = np.isin(self.mask, self.description.class_ids("instrument"))
        for each in self.instruments:
            unlisted &= ~each.mask
        return unlisted

    @cached_property
    def coarse_confidence(self) -> Array:
        """hxw: the probability of the winning class."""
        return 1 / np.exp(self.logits - self.logits.max(axis=0)).sum(axis=0)

    @cached_property
    def confidence(self) -> Array:
        """HxW float32: the probability of the winning class, and 1 outside the box."""
        inside = cv2.resize(self.coarse_confidence, self.box.size[::-1])
        return place_in_frame(inside, self.box, self.source.size, fill=1)
