"""What the training loop needs from a kind of model."""

from typing import Any, Protocol

from torch import Tensor, nn

from robustsurg_deploy.description.model import ModelDescription
from robustsurg_deploy.training.sampling import TrainingFrames


class Task(Protocol):
    description: ModelDescription
    split: dict[str, list[str]]  # which videos or patients went where
    fingerprint: str  # of the data

    @property
    def network(self) -> nn.Module:
        """Its `encoder` is the pretrained part."""

    @property
    def frames(self) -> TrainingFrames: ...

    def start_epoch(self, epoch: int) -> None: ...

    def losses(self, network: nn.Module, loaded: Any) -> dict[str, Tensor]:
        """The weighted losses of a batch of `frames`, which is already on the device."""

    def validate(self, network: nn.Module) -> dict[str, float]:
        """Scores in percent; the first one picks the best checkpoint."""

    def describe(self, network: nn.Module) -> ModelDescription:
        """The description with whatever is fitted to the finished weights, or into `network`."""

    def state_dict(self) -> dict[str, Tensor]:
        """What a resumed run needs besides the weights."""

    def load_state_dict(self, state: dict[str, Tensor]) -> None: ...
