"""The terms of the loss that hold a pupil to its lessons."""

from dataclasses import dataclass

import torch
from accelerate import Accelerator
from torch import Tensor

from robustsurg_deploy.training.segmentation import origins
from robustsurg_deploy.training.segmentation.lessons import Lesson
from robustsurg_deploy.training.segmentation.losses import LossPoints, distillation_loss
from robustsurg_deploy.training.segmentation.terms import Losses, Step

FORGETTING = 0.05  # of the adapter's sums, at each step
RIDGE = 0.01  # of the mean variance of the pupil's features
FITTED_EVERY = 4  # neighbouring points say much the same


def _lessons(step: Step) -> tuple[Lesson, Tensor]:
    assert step.batch.lessons is not None and step.batch.origins is not None
    return step.batch.lessons, step.batch.origins


@dataclass(frozen=True)
class SoftScoreTerm:
    """Only where the teacher's choice is one that the label allows."""

    weight: float

    def __call__(self, step: Step) -> Losses:
        lessons, all_origins = _lessons(step)
        found = step.points.pick(all_origins)
        target = origins.values_at(lessons.logits(), found).permute(0, 3, 1, 2)
        is_allowed = step.allowed.gather(1, target.argmax(dim=1, keepdim=True))
        counts = is_allowed & (found != origins.DRAWN)[:, None]
        loss = distillation_loss(step.logits * counts, target * counts)
        return {"distillation": self.weight * loss}


class ImitationTerm:
    """The share of the teacher's features that a linear adapter cannot read from the pupil's.

    The adapter is solved by least squares over the latest steps, so no network holds it.
    """

    def __init__(self, weight: float, accelerator: Accelerator) -> None:
        self._weight = weight
        self._accelerator = accelerator
        self.sums: Tensor | None = None  # of products: the pupil's features with both sides'

    def __call__(self, step: Step) -> Losses:
        lessons, all_origins = _lessons(step)
        levels = step.prediction.deep_features
        points = LossPoints(all_origins, levels[0].shape[-2:])
        is_real = points.labels != origins.DRAWN
        read = torch.cat([points.read(level) for level in levels], dim=1).permute(0, 2, 3, 1)
        own = torch.nn.functional.pad(read[is_real], (0, 1), value=1)  # the adapter's bias
        target = origins.values_at(lessons.features, points.labels[is_real]).float()
        adapter = self._fit(own.detach()[::FITTED_EVERY], target[::FITTED_EVERY])
        missed = (own @ adapter - target).square().sum() / max(1, len(target))
        return {"features": self._weight * missed}

    def _fit(self, own: Tensor, target: Tensor) -> Tensor:
        products = self._accelerator.reduce(own.T @ torch.cat([own, target], dim=1), "sum")
        self.sums = products if self.sums is None else self.sums.lerp(products, FORGETTING)
        gram, cross = self.sums.split([own.shape[1], target.shape[1]], dim=1)
        ridge = (RIDGE * gram.diagonal().mean()).clamp(min=1e-6)
        damped = gram + ridge * torch.eye(len(gram), device=gram.device)
        return torch.cholesky_solve(cross, torch.linalg.cholesky(damped))
