import torch
from torch import nn

from robustsurg_deploy.description.architecture import (
    ClassificationArchitecture,
    SegmentationArchitecture,
)
from robustsurg_deploy.description.classes import ClassInfo
from robustsurg_deploy.description.model import ModelDescription
from robustsurg_deploy.models.checkpoint import build_network, load_checkpoint


def describe(**architecture):
    return ModelDescription(
        name="test",
        classes=[ClassInfo(name=f"class{n}", colour=(0, n, 0)) for n in range(13)],
        input_size=(64, 96),
        architecture=SegmentationArchitecture(**architecture),
    )


def randomised(description):
    """An untrained network whose batch norms are far from the identity, so folding matters."""
    torch.manual_seed(0)
    network = build_network(description)
    for module in network.modules():
        if isinstance(module, nn.BatchNorm2d):
            nn.init.uniform_(module.weight, 0.3, 0.8)
            nn.init.normal_(module.bias, std=0.1)
            module.running_mean.normal_(std=0.1)
            module.running_var.uniform_(0.8, 1.5)
    return network.eval()


def with_instrument_heads(checkpoint):
    """Its network and description, with untrained heads whose outputs vary over the picture."""
    trained, description = load_checkpoint(checkpoint)
    architecture = description.architecture.model_copy(update={"kinds": ("grasper", "hook")})
    description = description.changed(architecture=architecture)
    network = randomised(description)
    nn.init.normal_(network.instruments.output.weight, std=2)
    network.load_state_dict(trained.state_dict(), strict=False)
    return network, description


def untrained_classifier():
    description = describe().changed(
        task="classification", architecture=ClassificationArchitecture()
    )
    return randomised(description), description
