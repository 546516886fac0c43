import math

import pytest
import torch

from robustsurg_deploy.description.architecture import ClassificationArchitecture
from robustsurg_deploy.models import style_mixing
from robustsurg_deploy.models.condisr import standardise
from robustsurg_deploy.models.folding import FoldedNetwork
from robustsurg_deploy.training.augment import views
from robustsurg_deploy.training.classification.task import reconstruction_loss, view_distance
from tests.helpers.models import describe, randomised


def network(**architecture):
    architecture = ClassificationArchitecture(**architecture)
    return randomised(describe().changed(task="classification", architecture=architecture))


def test_the_gate_splits_each_channel_and_folds_into_the_stem():
    gated = network()
    gated.theta.data.zero_()
    gated.theta.data[0, 5] = 0.1 * math.log(3)
    assert gated.gate()[:, 4:6].flatten().tolist() == pytest.approx([0.5, 0.75, 0.5, 0.25])
    gated.theta.data.normal_(std=0.1)
    folded, pixels = FoldedNetwork(gated), torch.randint(0, 256, (2, 64, 96, 3))
    expected = gated(pixels.permute(0, 3, 1, 2) / 255).logits
    assert torch.allclose(folded(pixels)["logits"], expected, atol=1e-4)
    assert (
        folded.count_work((64, 96))[0]
        == FoldedNetwork(network(disentangle=False)).count_work((64, 96))[0]
    )


@pytest.mark.parametrize("size", [24, 96, None])
def test_training_outputs(size):
    output = network(reconstruction_size=size).train()(torch.rand(3, 3, 64, 96))
    assert output.structure.shape == output.style.shape == (3, 512)
    assert output.style.norm(dim=1).tolist() == pytest.approx([1] * 3)
    assert (output.rebuilt is None) if size is None else output.rebuilt.shape == (3, 3, size, size)


def test_bezier_worked_example():
    # With x's controls at 1/3 and 2/3, x = t; with y's at 0 and 0, y = t cubed.
    images, controls = torch.tensor([0, 0.5, 0.8, 1]).view(1, 1, 2, 2), [[[1 / 3, 2 / 3], [0, 0]]]
    mapped = views.bezier_view(images, torch.tensor(controls))
    assert mapped.flatten().tolist() == pytest.approx([0, 0.125, 0.512, 1], abs=1e-3)
    torch.manual_seed(0)
    ramps = views.bezier_view(torch.linspace(0, 1, 50).expand(20, 1, 1, 50))
    assert (ramps.diff() >= 0).all()


def test_fourier_worked_example():
    x = torch.arange(40).expand(1, 3, 40, 40) * 2 * math.pi / 40
    image = 0.5 + 0.1 * x.cos() + 0.1 * (12 * x).cos()
    donor = 0.4 + 0.2 * x.sin() + 0.02 * (12 * x).cos()
    expected = 0.4 + 0.2 * x.cos() + 0.1 * (12 * x).cos()  # its slow amplitudes, our phase
    assert torch.allclose(views.fourier_view(image, donor), expected, atol=1e-4)


def test_loss_worked_examples():
    assert view_distance(torch.tensor([[0.0, 0], [1, 1], [3, 1]])) == 1 + 2 + 1
    view = torch.tensor([[0.2, 0.2], [0.6, 0.6]]).expand(1, 3, 2, 2)
    assert standardise(view)[0, 0].flatten().tolist() == pytest.approx([-1, -1, 1, 1], abs=1e-3)
    assert reconstruction_loss(torch.ones(1, 3, 2, 2), view).item() == pytest.approx(6, abs=1e-3)


def test_each_style_mixer_draws_from_its_own_distribution():
    torch.manual_seed(0)
    mean = torch.tensor([[-1.0, -2], [1, 2]]).repeat(500, 1)  # two channels that move together
    mixed = style_mixing.mixstyle(mean, mean)[0]
    assert mixed.abs().max() <= 2 and torch.allclose(mixed[:, 1], 2 * mixed[:, 0], atol=1e-5)
    assert not torch.equal(mixed, mean)
    noise = style_mixing.dsu(mean, mean)[0] - mean
    assert noise.std(dim=0).tolist() == pytest.approx([1, 2], rel=0.1)
    assert noise.T.corrcoef()[0, 1].abs() < 0.1
    noise = style_mixing.csu(mean, mean)[0] - mean  # Beta(0.3, 0.3) has a mean square of 0.406
    assert noise.var(dim=0).tolist() == pytest.approx([0.406, 1.625], rel=0.2)
    assert noise.T.corrcoef()[0, 1] > 0.99


@pytest.mark.parametrize("kind", ["mixstyle", "dsu", "csu"])
def test_style_mixers_act_half_the_time_and_only_in_training(kind):
    torch.manual_seed(0)
    mixer, features = style_mixing.StyleMixer(kind), torch.randn(8, 4, 5, 5)
    assert 30 < sum(mixer(features) is features for _ in range(100)) < 70
    assert all(mixer.eval()(features) is features for _ in range(10))
