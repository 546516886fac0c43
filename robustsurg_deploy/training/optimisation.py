"""The optimiser, its learning rate over time, and the moving average of the weights."""

from fnmatch import fnmatch
from typing import NamedTuple

import torch
from timm.scheduler.poly_lr import PolyLRScheduler
from timm.utils.model_ema import ModelEmaV3
from torch import Tensor, nn
from torch.optim import Optimizer

from robustsurg_deploy.training.muon import Muon
from robustsurg_deploy.training.recipe import Schedule

MUON_ROWS = 32  # narrower layers give class scores, which Adam trains better
NEW_ENCODER_PARTS = (".snr.", ".fine", ".neck.")
LEAST_REACH = 1e-9  # a reach of 0 is a curve without an end
AVERAGE_WARMUP_STEPS = 9  # the average's decay is at most step / (step + this)


class Treatment(NamedTuple):
    """What the weights in one of the optimiser's groups have in common."""

    is_pretrained: bool
    decays: bool
    is_orthogonal: bool


def _is_pretrained(name: str) -> bool:
    is_new = any(part in name for part in NEW_ENCODER_PARTS)
    return name.startswith("encoder.") and not is_new


def freeze(network: nn.Module, schedule: Schedule) -> None:
    for name, parameter in network.named_parameters():
        is_listed = any(fnmatch(name, pattern) for pattern in schedule.frozen)
        has_no_rate = _is_pretrained(name) and schedule.backbone_rate_scale == 0
        if is_listed or has_no_rate:
            parameter.requires_grad_(False)


def build_optimizer(network: nn.Module, schedule: Schedule) -> Optimizer:
    """Pretrained and new weights get their own rates; only matrices and kernels decay."""
    members: dict[Treatment, list[Tensor]] = {}
    for name, parameter in network.named_parameters():
        decays = name.endswith("weight") and parameter.ndim > 1
        is_orthogonal = schedule.optimizer == "muon" and decays and len(parameter) >= MUON_ROWS
        treatment = Treatment(_is_pretrained(name), decays, is_orthogonal)
        members.setdefault(treatment, []).append(parameter)

    rate = schedule.learning_rate
    groups = [
        {
            "params": parameters,
            "lr": rate * schedule.backbone_rate_scale if treatment.is_pretrained else rate,
            "weight_decay": schedule.weight_decay if treatment.decays else 0,
            "orthogonal": treatment.is_orthogonal,
        }
        for treatment, parameters in members.items()
    ]
    if schedule.optimizer == "sgd":
        return torch.optim.SGD(groups, rate, schedule.momentum)
    if schedule.optimizer == "muon":
        return Muon(groups, rate, schedule.momentum)
    if schedule.optimizer == "adamw":
        return torch.optim.AdamW(groups, rate, fused=True)
    return torch.optim.Adam(groups, rate, fused=True)


def build_scheduler(optimizer: Optimizer, schedule: Schedule, steps: int) -> PolyLRScheduler:
    """It keeps no state: `step_update(step)` sets the rates for that step."""
    reach = max(schedule.decay_reach, LEAST_REACH)
    return PolyLRScheduler(
        optimizer,
        t_initial=round(steps / reach),
        power=schedule.decay_power,
        warmup_t=schedule.warmup_steps,
        t_in_epochs=False,
    )


def build_average(network: nn.Module, decay: float) -> ModelEmaV3:
    return ModelEmaV3(
        network,
        decay,
        update_after_step=-1,  # timm counts steps from 1
        use_warmup=True,
        warmup_gamma=AVERAGE_WARMUP_STEPS,
        warmup_power=1,
    )


def start_training(network: nn.Module, schedule: Schedule) -> None:
    """Training mode, except for batch norms that are frozen."""
    for module in network.train().modules():
        is_norm = isinstance(module, nn.BatchNorm2d)
        if is_norm and (schedule.freeze_norms or not module.weight.requires_grad):
            module.eval()
