"""The arithmetic that a run trains in."""

from contextlib import AbstractContextManager
from typing import Any, Literal

import torch
from accelerate import Accelerator

from robustsurg_deploy.training.recipe import BaseRecipe


def precision_of(recipe: BaseRecipe) -> Literal["fp32", "fp16", "bf16"]:
    if torch.cuda.is_available():
        return "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp16"
    # Emulated, bfloat16 is slower than FP32.
    return "bf16" if recipe.cpu_bfloat16 and torch.cpu._is_avx512_bf16_supported() else "fp32"


def autocast(recipe: BaseRecipe, accelerator: Accelerator) -> AbstractContextManager[Any]:
    """Accelerate fixes its precision once a process, but on a CPU each recipe has its own."""
    if accelerator.device.type == "cpu":
        return torch.autocast("cpu", enabled=precision_of(recipe) == "bf16")
    return accelerator.autocast()
