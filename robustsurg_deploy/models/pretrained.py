"""Backbone weights, by name or from a file."""

import pickle
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
import torchvision
from huggingface_hub import hf_hub_download
from torch import Tensor, nn

from robustsurg_deploy.support.errors import InputError, one_line

DEFAULT_WEIGHTS = {
    "lite": "timm/resnet18.a1_in1k",
    "resnet18": "timm/resnet18.a1_in1k",
    "resnet50": "timm/resnet50.a1_in1k",
    "mobilenet_v2": "MobileNet_V2_Weights.IMAGENET1K_V2",
    "shufflenet_v2": "ShuffleNet_V2_X1_0_Weights.IMAGENET1K_V1",
    "dinov2_small": "facebook/dinov2-small",
    "dinov2_base": "facebook/dinov2-base",
}
FILE_SUFFIXES = (".safetensors", ".pt", ".pth", ".bin")
CLASSIFIER_PREFIXES = ("fc.", "classifier.")


def fetch_weights(source: str | None, backbone: str) -> dict[str, Tensor] | None:
    """`source` is "default", a file, a Hugging Face name, a torchvision name, or None."""
    if source is None:
        return None
    name = DEFAULT_WEIGHTS[backbone] if source == "default" else source
    if name.endswith(FILE_SUFFIXES):
        return _read_weights(Path(name))
    try:
        if "/" in name:
            return _read_weights(Path(hf_hub_download(name, "model.safetensors")))
        return dict(torchvision.models.get_weight(name).get_state_dict())
    except Exception as error:  # each hub client has its own family of network errors
        raise InputError(
            f"cannot fetch the backbone weights '{name}' ({one_line(error)[:160]}); "
            "set `weights` to a file, or to null to start from random weights"
        ) from None


def _read_weights(path: Path) -> dict[str, Tensor]:
    try:
        if path.suffix == ".safetensors":
            return safetensors.torch.load_file(path)
        return dict(torch.load(path, map_location="cpu", weights_only=True))
    except (OSError, RuntimeError, pickle.PickleError, safetensors.SafetensorError) as error:
        raise InputError(f"{path}: cannot read weights ({one_line(error)[:160]})") from None


def load_pretrained(network: nn.Module, weights: dict[str, Tensor] | None) -> Any:
    """Load everything but the classifier, and return the network."""
    if weights is None:
        return network
    wanted = {
        name: tensor.shape
        for name, tensor in network.state_dict().items()
        if not name.startswith(CLASSIFIER_PREFIXES) and not name.endswith("num_batches_tracked")
    }
    for name, shape in wanted.items():
        if name not in weights or weights[name].shape != shape:
            raise InputError(f"the weights are not for this backbone: no {name} of {list(shape)}")
    network.load_state_dict({name: weights[name] for name in wanted}, strict=False)
    return network
