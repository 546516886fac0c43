"""Make a whole model file from a bundled one that lacks its backbone's matrices. Needs no torch.

In such a *skeleton*, each missing tensor is empty, and its doc string names the published tensors
that make it. The checksum is that of the whole file, so loading it proves the assembly.
"""

import json
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import safetensors

from robustsurg_deploy.description.model import METADATA_KEY
from robustsurg_deploy.support.arrays import Array
from robustsurg_deploy.support.files import cache_folder, replacing, sha256_of
from robustsurg_deploy.weights.backbones import backbone_file

if TYPE_CHECKING:
    from onnx import ModelProto

LEVELS = 127


def round_weights(weights: Array, axis: int) -> tuple[Array, Array]:
    """INT8 levels, and one scale for each index along `axis`."""
    others = tuple(each for each in range(weights.ndim) if each != axis)
    scale = np.abs(weights).max(axis=others, keepdims=True).clip(min=1e-8) / np.float32(LEVELS)
    return np.round(weights / scale).astype(np.int8), scale.ravel()


def matrix_bytes(published: Path, names: list[str]) -> bytes:
    """The named layers' weights, side by side, as an INT8 model file stores them."""
    with safetensors.safe_open(published, "np") as file:
        rows = np.concatenate([file.get_tensor(name) for name in names])
    return round_weights(rows.T, axis=1)[0].tobytes()


def backbone_of(model: "ModelProto") -> Path:
    metadata = {entry.key: entry.value for entry in model.metadata_props}
    return backbone_file(json.loads(metadata[METADATA_KEY])["architecture"]["backbone"])


def assembled(skeleton: Path) -> Path:
    """The whole file, which is made once and then kept in the cache."""
    name = skeleton.name.partition(".")[0]
    path = cache_folder() / sha256_of(skeleton)[:16] / f"{name}.int8.onnx"
    if path.exists():
        return path
    import onnx

    model = onnx.load(skeleton)
    published = backbone_of(model)
    for tensor in model.graph.initializer:
        if tensor.doc_string:
            tensor.raw_data = matrix_bytes(published, tensor.doc_string.split())
            tensor.ClearField("doc_string")
    with replacing(path) as scratch:
        scratch.write_bytes(model.SerializeToString())
    return path
