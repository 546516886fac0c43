"""Narrow a residual block between its two convolutions, and keep the channels that say most."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

NORM_PARTS = ("weight", "bias", "running_mean", "running_var")
FIRST = "conv1.weight"


def narrow(block: nn.Module, width: int) -> None:
    """In place. `block` is a ResNet's basic block."""
    trained = block.state_dict()
    first, second = block.get_submodule("conv1"), block.get_submodule("conv2")
    assert isinstance(first, nn.Conv2d) and isinstance(second, nn.Conv2d)
    block.conv1 = nn.Conv2d(first.in_channels, width, 3, first.stride[0], 1, bias=False)
    block.bn1 = nn.BatchNorm2d(width)
    block.conv2 = nn.Conv2d(width, second.out_channels, 3, padding=1, bias=False)
    block.load_state_dict(pruned(trained, block.state_dict()))


def pruned(state: Mapping[str, Tensor], wanted: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """`state`, with each block cut down to the width that it has in `wanted`."""
    result = dict(state)
    for key in state.keys() & wanted.keys():
        block = key.removesuffix(FIRST)
        is_block = key.endswith(FIRST) and f"{block}conv2.weight" in state
        if is_block and len(wanted[key]) < len(state[key]):
            result |= _cut(state, block, len(wanted[key]))
    return result


def _cut(state: Mapping[str, Tensor], block: str, width: int) -> dict[str, Tensor]:
    second = state[f"{block}conv2.weight"]
    mean, deviation = _after_relu(state[f"{block}bn1.bias"], state[f"{block}bn1.weight"].abs())
    gains = state[f"{block}bn2.weight"] * state[f"{block}bn2.running_var"].clamp(min=1e-5).rsqrt()
    reach = (second * gains[:, None, None, None]).square().sum(dim=(0, 2, 3)).sqrt()
    order = (deviation * reach).argsort(descending=True, stable=True)
    kept, dropped = order[:width].sort().values, order[width:]

    rows = [FIRST, *(f"bn1.{part}" for part in NORM_PARTS)]
    cut = {block + name: state[block + name][kept] for name in rows}
    cut[f"{block}conv2.weight"] = second[:, kept]
    lost_on_average = second[:, dropped].sum(dim=(2, 3)) @ mean[dropped]
    cut[f"{block}bn2.running_mean"] = state[f"{block}bn2.running_mean"] - lost_on_average
    return cut


def _after_relu(mean: Tensor, deviation: Tensor) -> tuple[Tensor, Tensor]:
    """The mean and deviation of normal values, once the negative ones are zero."""
    standard = torch.distributions.Normal(0, 1)
    score = mean / deviation.clamp(min=1e-6)
    passing, density = standard.cdf(score), standard.log_prob(score).exp()
    first = mean * passing + deviation * density
    second = (mean**2 + deviation**2) * passing + mean * deviation * density
    return first, (second - first**2).clamp(min=0).sqrt()
