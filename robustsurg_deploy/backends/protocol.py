"""What every back end offers."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Protocol

from robustsurg_deploy.description.model import ModelDescription
from robustsurg_deploy.support.arrays import Array, Image

OVERLAPPING_CALLS = 2  # that a back end may run at once


@dataclass(frozen=True)
class BackendInfo:
    """What really runs, read back from the engine where it can tell."""

    name: str
    version: str
    device: str
    precision: str

    def __str__(self) -> str:
        return f"{self.name} {self.version}, {self.precision}, on {self.device}"


@dataclass(frozen=True, kw_only=True, eq=False)
class NetworkOutputs:
    """A model's outputs for a batch, or None for those it lacks. The caller owns the arrays."""

    logits: Array  # BxKxhxw from a segmenter, BxK from a classifier
    statistics: Array | None = None  # BxD, which a segmenter's familiarity tests read
    kinds: Array | None = None  # BxNxhxw: a score for each kind of instrument
    heads: Array | None = None  # Bx1xhxw: a logit that peaks at each instrument's head
    offsets: Array | None = None  # Bx2xhxw: from a pixel to its head, in shares of the picture
    maps: Array | None = None  # BxKxhxw: a classifier's evidence for each class

    @classmethod
    def from_names(cls, arrays: Mapping[str, Array]) -> "NetworkOutputs":
        return cls(**{each.name: arrays[each.name] for each in fields(cls) if each.name in arrays})

    def by_name(self) -> dict[str, Array]:
        """Those that are present."""
        return {name: array for name, array in vars(self).items() if array is not None}


class Backend(Protocol):
    """Threads may share one. Every call returns once its results are on the host."""

    info: BackendInfo
    description: ModelDescription

    def infer(self, images: Image, *, overlap: bool = False) -> NetworkOutputs:
        """`images` is Bxhxwx3 uint8 at the model's input size.

        Calls take turns. With `overlap`, a back end may split its cores between OVERLAPPING_CALLS
        of them: each is slower, but more finish in a second.
        """

    def profile(self, images: Image) -> dict[str, float]:
        """Milliseconds spent in each kind of operator."""
