"""What every back end offers."""

from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from robustsurg_deploy.description.model import ModelDescription
from robustsurg_deploy.scope.geometry import Box
from robustsurg_deploy.support.arrays import Array, Image

Outputs = dict[str, Array]  # by name; the caller owns the arrays
LANES = 2


@dataclass(frozen=True)
class BackendInfo:
    """What really runs, read back from the engine where it can tell."""

    name: str
    version: str
    device: str
    precision: str

    def __str__(self) -> str:
        return f"{self.name} {self.version}, {self.precision}, on {self.device}"


class Backend(Protocol):
    """One call at a time; Segmenter holds a lock."""

    info: BackendInfo
    description: ModelDescription

    def infer(self, images: Image) -> Outputs:
        """Bxhxwx3 uint8 at the model's input size. Returns once the results are on the host."""

    def profile(self, images: Image) -> dict[str, float]:
        """Milliseconds spent in each kind of operator."""


@runtime_checkable
class WholeFrameBackend(Protocol):
    """A back end that also resizes and takes the argmax on its own device."""

    def segment(self, frame: Image, box: Box) -> Outputs:
        """The outputs of `infer`, and `mask` at the frame's size, zero outside the box."""


@runtime_checkable
class LanedBackend(Protocol):
    """A back end that can split its cores into lanes, which wastes less of them on waiting."""

    def infer_in_lane(self, images: Image) -> Outputs:
        """Like `infer`, for any number of threads. Each call is slower, but LANES run at once."""
