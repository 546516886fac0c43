"""A checkpoint is one safetensors file that carries its own description."""

from collections.abc import Iterator
from pathlib import Path

import safetensors
import safetensors.torch
import torch
from torch import Tensor, nn

from robustsurg_deploy.description.checksum import CHECKSUM_KEY, checksum, verify_checksum
from robustsurg_deploy.description.model import METADATA_KEY, ModelDescription
from robustsurg_deploy.models.condisr import ClassificationNetwork
from robustsurg_deploy.models.frozen_dinov2 import BACKBONE_PREFIX, FrozenDinov2Encoder
from robustsurg_deploy.models.segmentation import SegmentationNetwork
from robustsurg_deploy.support.errors import InputError, one_line
from robustsurg_deploy.support.files import replacing
from robustsurg_deploy.weights import resolve_model

Network = SegmentationNetwork | ClassificationNetwork


def build_network(
    description: ModelDescription, weights: dict[str, Tensor] | None = None
) -> Network:
    """An untrained network, its backbone started from `weights` if given."""
    kind = SegmentationNetwork if description.task == "segmentation" else ClassificationNetwork
    return kind(description, weights)


def save_checkpoint(
    path: Path, network: nn.Module, description: ModelDescription, half: bool = False
) -> None:
    """`half` stores convolution and linear weights in FP16; they load as FP32."""
    tensors = {
        name: tensor.to(
            "cpu", torch.half if half and tensor.ndim > 1 else tensor.dtype
        ).contiguous()
        for name, tensor in network.state_dict().items()
        if not name.startswith(BACKBONE_PREFIX)
    }
    metadata = {
        METADATA_KEY: description.model_dump_json(),
        CHECKSUM_KEY: checksum(_bytes(tensors)),
    }
    with replacing(path) as scratch:
        scratch.write_bytes(safetensors.torch.save(tensors, metadata))


def _bytes(tensors: dict[str, Tensor]) -> Iterator[bytes]:
    return (tensors[name].numpy().tobytes() for name in sorted(tensors))


def load_segmenter(checkpoint: str | Path) -> tuple[SegmentationNetwork, ModelDescription]:
    network, description = load_checkpoint(checkpoint)
    if not isinstance(network, SegmentationNetwork):
        raise InputError(f"{checkpoint}: is a classification model, not a segmentation one")
    return network, description


def load_checkpoint(checkpoint: str | Path) -> tuple[Network, ModelDescription]:
    """The network in eval mode on the CPU. `checkpoint` is a path or a bundled name."""
    path = resolve_model(checkpoint, checkpoint=True)
    try:
        with safetensors.safe_open(path, "pt") as file:
            metadata = file.metadata()
        description = ModelDescription.from_metadata(metadata, path)
        network, tensors = build_network(description), safetensors.torch.load_file(path)
        verify_checksum(metadata, _bytes(tensors), path)
        network.load_state_dict(tensors)
    except (safetensors.SafetensorError, RuntimeError) as error:
        raise InputError(f"{path}: not a usable checkpoint ({one_line(error)[:160]})") from None
    if isinstance(network.encoder, FrozenDinov2Encoder):
        network.encoder.load_backbone()
    return network.eval(), description
