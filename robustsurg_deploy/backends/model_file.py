"""A model file is one ONNX file with the model's description in its metadata."""

import json
from dataclasses import dataclass
from pathlib import Path

import onnx
from google.protobuf.message import DecodeError

from robustsurg_deploy.description import ModelDescription
from robustsurg_deploy.errors import InputError
from robustsurg_deploy.weights import is_checkpoint


@dataclass(frozen=True)
class ModelFile:
    content: bytes
    description: ModelDescription
    output_names: tuple[str, ...]

    @classmethod
    def read(cls, path: Path) -> "ModelFile":
        content = path.read_bytes()
        try:
            model = onnx.load_from_string(content)
        except DecodeError:
            raise InputError(
                f"{path}: not a model file or a checkpoint, or it is cut off"
            ) from None
        entries = {entry.key: entry.value for entry in model.metadata_props}
        description = ModelDescription.from_metadata(entries, path)
        return cls(content, description, tuple(output.name for output in model.graph.output))


def read_description(path: Path) -> ModelDescription:
    """Of a model file or a checkpoint, without loading an engine or torch."""
    if not is_checkpoint(path):
        return ModelFile.read(path).description
    with path.open("rb") as file:
        header = file.read(int.from_bytes(file.read(8), "little"))
    try:
        return ModelDescription.from_metadata(json.loads(header).get("__metadata__"), path)
    except (json.JSONDecodeError, UnicodeDecodeError):
        raise InputError(f"{path}: not a usable checkpoint (its header is damaged)") from None
