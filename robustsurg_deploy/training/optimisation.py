"""The optimiser, its learning rate over time, and the moving average of the weights."""

from fnmatch import fnmatch

import torch
from torch import Tensor, nn
from torch.optim import Optimizer
from torch.optim.swa_utils import get_ema_multi_avg_fn

from robustsurg_deploy.training.muon import Muon
from robustsurg_deploy.training.recipe import Schedule

MUON_ROWS = 32  # narrower layers give class scores, which Adam trains better


def build_optimizer(network: nn.Module, schedule: Schedule) -> Optimizer:
    """Pretrained and new weights get their own rates; only matrices and kernels decay."""
    groups: dict[tuple[bool, bool, bool], list[Tensor]] = {}
    for name, parameter in network.named_parameters():
        is_pretrained = name.startswith("encoder.") and not any(
            part in name for part in (".snr.", ".fine")
        )
        is_frozen = any(fnmatch(name, pattern) for pattern in schedule.frozen)
        if is_frozen or (is_pretrained and not schedule.backbone_rate_scale):
            parameter.requires_grad_(False)
        decays = name.endswith("weight") and parameter.ndim > 1
        is_orthogonal = schedule.optimizer == "muon" and decays and len(parameter) >= MUON_ROWS
        groups.setdefault((is_pretrained, decays, is_orthogonal), []).append(parameter)
    settings = [
        {
            "params": parameters,
            "rate_scale": schedule.backbone_rate_scale if is_pretrained else 1,
            "weight_decay": schedule.weight_decay * decays,
            "orthogonal": is_orthogonal,
        }
        for (is_pretrained, decays, is_orthogonal), parameters in groups.items()
    ]
    if schedule.optimizer == "sgd":
        return torch.optim.SGD(settings, schedule.learning_rate, schedule.momentum)
    if schedule.optimizer == "muon":
        return Muon(settings, schedule.learning_rate, schedule.momentum)
    kind = torch.optim.AdamW if schedule.optimizer == "adamw" else torch.optim.Adam
    return kind(settings, schedule.learning_rate, fused=True)


def set_learning_rate(optimizer: Optimizer, schedule: Schedule, step: int, total: int) -> None:
    warmup = min(1, (step + 1) / (schedule.warmup_steps + 1))
    decay = (1 - schedule.decay_reach * step / total) ** schedule.decay_power
    rate = schedule.learning_rate * warmup * decay
    for group in optimizer.param_groups:
        group["lr"] = rate * group["rate_scale"]


def average_into(average: nn.Module, network: nn.Module, decay: float) -> None:
    old, new = (
        [tensor for tensor in [*each.parameters(), *each.buffers()] if tensor.is_floating_point()]
        for each in (average, network)
    )
    get_ema_multi_avg_fn(decay)(old, new, None)  # type: ignore[no-untyped-call]


def start_training(network: nn.Module, schedule: Schedule) -> None:
    """Training mode, except for batch norms that are frozen."""
    for module in network.train().modules():
        is_norm = isinstance(module, nn.BatchNorm2d)
        if is_norm and (schedule.freeze_norms or not module.weight.requires_grad):
            module.eval()
