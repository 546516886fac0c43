"""Throwaway checkpoints and model files, made only to be timed. Needs torch."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import nn

from robustsurg_deploy.backends.trial_frames import as_input, drawn_frames
from robustsurg_deploy.data.labels import load_label_set
from robustsurg_deploy.description.architecture import SegmentationArchitecture
from robustsurg_deploy.description.classes import describe_classes
from robustsurg_deploy.description.model import ModelDescription
from robustsurg_deploy.export.model_file import build_model_file
from robustsurg_deploy.models.checkpoint import (
    Network,
    build_network,
    load_checkpoint,
    save_checkpoint,
)
from robustsurg_deploy.support.arrays import Image, Size

PAPER_SIZE = (480, 860)
CALIBRATION_FRAMES = 8


def untrained_model(
    architecture: SegmentationArchitecture, size: Size
) -> tuple[Network, ModelDescription]:
    """Random weights whose batch norms have seen frames, so that activations stay in range."""
    labels = load_label_set("cholecseg8k")
    description = ModelDescription(
        name=f"untrained {architecture.method}",
        classes=describe_classes(labels.names, labels.roles),
        input_size=size,
        architecture=architecture,
        trained=False,
    )
    torch.manual_seed(0)
    network = build_network(description)
    for module in network.modules():
        if isinstance(module, nn.BatchNorm2d):
            module.momentum = 1
            # timm starts residual branches at zero, and an engine may skip those.
            if not module.weight.any():
                nn.init.constant_(module.weight, 0.1)
    frames = drawn_frames(description.changed(input_size=(128, 224)), 4)
    with torch.no_grad():
        network(torch.stack([torch.tensor(frame) for frame in frames]).permute(0, 3, 1, 2) / 255)
    return network.eval(), description


def write_checkpoint(model: str, untrained: str | None, size: Size | None, path: Path) -> None:
    if untrained:
        architecture = SegmentationArchitecture.model_validate({"method": untrained})
        network, description = untrained_model(architecture, PAPER_SIZE)
    else:
        network, description = load_checkpoint(model)
    save_checkpoint(path, network, description.changed(input_size=size or description.input_size))


def write_model_file(checkpoint: Path, precision: str, frames: Sequence[Image], path: Path) -> None:
    network, description = load_checkpoint(checkpoint)
    chosen = frames[:: max(1, len(frames) // CALIBRATION_FRAMES)]
    calibration = [as_input(frame, description) for frame in chosen]
    model = build_model_file(network, description.changed(precision=precision), calibration)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(model.SerializeToString())
