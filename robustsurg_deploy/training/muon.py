"""Muon (Jordan et al. 2024): each kernel's step is its momentum, made nearly orthogonal.

timm's and PyTorch's iterate in bfloat16, which is ten times slower on a CPU that lacks it.
"""

from functools import reduce
from typing import Any

import torch
from torch import Tensor

ITERATIONS, COEFFICIENTS = 5, (3.4445, -4.775, 2.0315)
ADAM_SIZE = 0.2  # the usual root mean square of Adam's steps, so that one rate suits both


def orthogonalised(matrix: Tensor) -> Tensor:
    """The same singular vectors with values near 1, by Newton-Schulz iteration.

    Kernels are wide, so it iterates on their small Gram matrix. That needs FP32.
    """
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    linear, cubic, quintic = COEFFICIENTS
    matrix = matrix / matrix.norm().clamp(min=1e-7)
    gram, factors = matrix @ matrix.T, list[Tensor]()
    for _ in range(ITERATIONS):
        if factors:
            gram = factors[-1] @ gram @ factors[-1]
        factor = torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic)
        factor.diagonal().add_(linear)
        factors.append(factor)
    return reduce(torch.matmul, [*reversed(factors), matrix])


class Muon(torch.optim.AdamW):
    """For the groups with `orthogonal`; the others get AdamW."""

    def __init__(self, groups: list[dict[str, Any]], rate: float, momentum: float) -> None:
        super().__init__(groups, rate)
        self.momentum = momentum

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for weight in group["params"]:
                if group["orthogonal"] and weight.grad is not None:
                    weight.mul_(1 - group["lr"] * group["weight_decay"])
                    weight.sub_(self._direction(weight, weight.grad), alpha=group["lr"])
                    weight.grad = None  # so that AdamW passes over it
        super().step()

    def _direction(self, weight: Tensor, gradient: Tensor) -> Tensor:
        state = self.state[weight]
        if not state:
            state.update(step=torch.zeros(()), momentum=torch.zeros_like(weight))
        average = state["momentum"].lerp_(gradient, 1 - self.momentum)
        ahead = gradient.lerp(average, self.momentum).movedim(1, -1)  # channels last, as in memory
        matrix = orthogonalised(ahead.flatten(1))
        return ADAM_SIZE * max(matrix.shape) ** 0.5 * matrix.reshape(ahead.shape).movedim(-1, 1)
