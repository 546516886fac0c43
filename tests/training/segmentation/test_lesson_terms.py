from types import SimpleNamespace

import pytest
import torch
import torch.nn.functional as F
from accelerate import Accelerator

from robustsurg_deploy.training.segmentation import origins
from robustsurg_deploy.training.segmentation.lesson_terms import ImitationTerm, SoftScoreTerm
from robustsurg_deploy.training.segmentation.lessons import Lesson
from robustsurg_deploy.training.segmentation.losses import LossPoints

SHAPE = 4, 32, 32


def batch_of(surprise=None, features=None):
    unmoved = origins.unmarked(origins.marked(torch.zeros(SHAPE, dtype=torch.long)))[1]
    return SimpleNamespace(lessons=Lesson(surprise, features), origins=unmoved)


@pytest.mark.parametrize(("is_related", "least", "most"), [(True, 0, 0.01), (False, 0.9, 1.1)])
def test_only_features_that_hold_the_teachers_escape_the_loss(is_related, least, most):
    torch.manual_seed(0)
    own, other = torch.randn(2, 4, 6, 32, 32)
    taught = (own if is_related else other).permute(0, 2, 3, 1) @ torch.randn(6, 3)
    taught = taught / taught.square().sum(dim=3).mean().sqrt()
    prediction = SimpleNamespace(deep_features=[own])
    step = SimpleNamespace(batch=batch_of(features=taught), prediction=prediction)
    assert least <= ImitationTerm(1, Accelerator(cpu=True))(step)["features"] < most


@pytest.mark.parametrize(
    ("label", "is_drawn", "counts"), [(1, False, True), (0, False, False), (1, True, False)]
)
def test_a_teacher_is_heard_only_on_real_pixels_whose_label_agrees(label, is_drawn, counts):
    batch = batch_of(surprise=torch.tensor([40, 0]).byte().expand(*SHAPE, 2))
    if is_drawn:
        batch.origins.fill_(origins.DRAWN)
    labels = torch.full(SHAPE, label)
    step = SimpleNamespace(
        batch=batch,
        points=LossPoints(labels, SHAPE[1:]),
        logits=torch.zeros(4, 2, 32, 32),
        allowed=F.one_hot(labels, 2).permute(0, 3, 1, 2).bool(),
    )
    assert (SoftScoreTerm(1)(step)["distillation"] > 0) == counts
