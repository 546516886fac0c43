import math

import pytest
import torch
import torch.nn.functional as F

from robustsurg_deploy.models.dife import Trace
from robustsurg_deploy.training.label_space import LabelSpace
from robustsurg_deploy.training.segmentation import losses, whitening


def pixel(*channels):
    return torch.tensor(channels).view(1, -1, 1, 1)


def test_single_labels_give_cross_entropy_and_255_is_ignored():
    torch.manual_seed(0)
    logits, labels = torch.randn(2, 3, 4, 4), torch.randint(0, 3, (2, 4, 4))
    labels[0, :2] = 255
    allowed = LabelSpace("abc").membership()[labels].permute(0, 3, 1, 2)
    expected = F.cross_entropy(logits, labels, ignore_index=255)
    assert losses.set_cross_entropy(logits, allowed).item() == pytest.approx(expected.item())
    assert losses.set_cross_entropy(logits, torch.ones_like(allowed)) == 0


def test_a_set_label_adds_up_its_classes():
    loss = losses.set_cross_entropy(pixel(0.5, 0.3, 0.2).log(), pixel(True, True, False))
    assert loss.item() == pytest.approx(-math.log(0.8))


def test_dice_of_one_pixel():
    loss = losses.dice_loss(pixel(0.6, 0.4).log(), pixel(True, False))
    assert loss.item() == pytest.approx(1 - 1.2 / 1.6)


def test_instruments_are_scored_as_one_wherever_the_label_says_whether_it_is_one():
    # Classes: tissue, grasper, hook. Pixels: any instrument, tissue, unlabelled.
    probabilities = torch.tensor([[0.2, 0.5, 0.3], [0.9, 0.1, 1e-9], [0.1, 0.8, 0.1]])
    allowed = torch.tensor([[0, 1, 1], [1, 0, 0], [1, 1, 1]]).bool()
    logits, allowed = (each.T[None, :, None] for each in (probabilities.log(), allowed))
    loss = losses.group_dice_loss(logits, allowed, torch.tensor([False, True, True]))
    assert loss.item() == pytest.approx(1 - (2 * 0.8 + 1) / (0.9 + 1 + 1))


@pytest.mark.parametrize("size", [(12, 16), (11, 18)])
def test_loss_points_read_the_resized_logits_and_reach_every_pixel(size):
    torch.manual_seed(0)
    logits = torch.randn(300, 2, 3, 4)
    pixel_numbers = torch.arange(math.prod(size)).view(size).expand(300, -1, -1)
    points = losses.LossPoints(pixel_numbers, (3, 4))
    resized = F.interpolate(logits, size, mode="bilinear").flatten(2)
    expected = resized.gather(2, points.labels.flatten(1)[:, None].expand(-1, 2, -1))
    assert torch.allclose(points.read(logits).flatten(2), expected, atol=1e-5)
    assert len(points.labels.unique()) == math.prod(size)


def test_distillation_is_the_divergence_from_the_teacher():
    loss = losses.distillation_loss(pixel(0.5, 0.5).log(), pixel(0.9, 0.1).log(), temperature=1)
    assert loss.item() == pytest.approx(0.9 * math.log(1.8) + 0.1 * math.log(0.2), abs=1e-6)


def test_dual_causality_worked_example():
    # Entropies: F+ 0, N ln 2, F- ln 4. Each half is softplus(-ln 2) = ln 1.5.
    kept, normalised = pixel(0.0, -99, -99, -99), pixel(0.0, 0, -99, -99)
    trace = Trace(kept, None, None, normalised, pixel(0.0, 0, 0, 0))
    assert losses.dual_causality_loss(trace).item() == pytest.approx(2 * math.log(1.5))
    trace.discarded = kept  # now softplus(+ln 2) = ln 3
    assert losses.dual_causality_loss(trace, ["kept"]).item() == pytest.approx(math.log(1.5))
    assert losses.dual_causality_loss(trace, ["discarded"]).item() == pytest.approx(math.log(3))


def test_whitening_worked_example():
    # Channel 1 is -2 times channel 0; channel 2 is uncorrelated with both.
    features = torch.tensor([[1.0, -1, 1, -1], [-2, 2, -2, 2], [1, 1, -1, -1]]).view(1, 3, 2, 2)
    mask = torch.tensor([[0, 1, 1], [0, 0, 0], [0, 0, 0]]).bool()
    assert whitening.whitening_loss(features, mask).item() == pytest.approx(0.5, abs=1e-4)
    assert whitening.whitening_loss(features / 2, mask).item() == pytest.approx(0.5, abs=1e-4)
    assert whitening.whitening_loss(features, mask, standardise=False) == 1
    assert whitening.whitening_loss(features, torch.zeros_like(mask)) == 0


def test_style_variance_worked_example():
    assert whitening.style_variance(torch.tensor([[[1.0]]]), torch.tensor([[[5.0]]])) == 4


@pytest.mark.parametrize(("clusters", "expected"), [(2, [[2, 3]]), (3, [[1, 2], [1, 3], [2, 3]])])
def test_the_mask_is_the_upper_triangle_outside_the_lowest_cluster(clusters, expected):
    variance = torch.tensor([[99, 0.1, 0.1, 0.1], [99, 99, 2, 2], [99, 99, 99, 20], [99] * 4])
    assert whitening.style_mask(variance * 1e-6, clusters).nonzero().tolist() == expected
    assert not whitening.style_mask(torch.ones(4, 4), clusters).any()
