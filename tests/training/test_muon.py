import pytest
import torch
from torch import nn

from robustsurg_deploy.training.muon import orthogonalised
from robustsurg_deploy.training.optimisation import build_optimizer
from robustsurg_deploy.training.recipe import Schedule


@pytest.mark.parametrize("shape", [(16, 40), (40, 16)])
def test_singular_values_go_near_one_and_their_vectors_stay(shape):
    torch.manual_seed(0)
    left, _, right = torch.linalg.svd(torch.randn(shape), full_matrices=False)
    matrix = left @ torch.logspace(-2, 0, 16).diag() @ right
    values = left.T @ orthogonalised(matrix) @ right.T
    assert 0.65 < values.diag().min() <= values.diag().max() < 1.25
    assert (values - values.diag().diag()).abs().max() < 1e-3


@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
def test_kernels_move_as_under_pytorchs_muon_and_the_rest_as_under_adamw(layout):
    torch.manual_seed(0)
    layer = nn.Conv2d(8, 32, 3).to(memory_format=layout)
    start = layer.weight.detach().flatten(1).clone()
    matrix, bias = nn.Parameter(start.clone()), nn.Parameter(layer.bias.detach().clone())
    schedule = Schedule(optimizer="muon", learning_rate=0.01, weight_decay=0.1, momentum=0.9)
    optimizers = [
        build_optimizer(layer, schedule),
        torch.optim.Muon([matrix], 0.01, 0.1, 0.9, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW([bias], 0.01, weight_decay=0),
    ]
    for _ in range(3):
        layer.weight.grad, layer.bias.grad = map(torch.randn_like, (layer.weight, layer.bias))
        matrix.grad, bias.grad = layer.weight.grad.flatten(1).clone(), layer.bias.grad.clone()
        for optimizer in optimizers:
            optimizer.step()
    assert (layer.weight.flatten(1) - matrix).norm() < 0.05 * (matrix - start).norm()
    torch.testing.assert_close(layer.bias, bias)
