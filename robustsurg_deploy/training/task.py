"""What the training loop needs from a kind of model."""

from typing import Protocol

from torch import Tensor, nn

from robustsurg_deploy.description.model import ModelDescription


class Task(Protocol):
    description: ModelDescription
    frame_count: int
    state: dict[str, Tensor]  # saved and restored with the run
    split: dict[str, list[str]]  # which videos or patients went where

    @property
    def network(self) -> nn.Module:
        """Its `encoder` is the pretrained part."""

    def start_epoch(self, epoch: int) -> None: ...

    def losses(self, network: nn.Module) -> dict[str, Tensor]:
        """Draw a batch with torch's generator and return its weighted losses."""

    def validate(self, network: nn.Module) -> dict[str, float]:
        """Scores in percent; the first one picks the best checkpoint."""

    def describe(self, network: nn.Module) -> ModelDescription:
        """The description with whatever is fitted to the finished weights."""
