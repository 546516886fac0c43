"""A model file is one ONNX file with the model's description and checksum in its metadata."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import onnx
from google.protobuf.message import DecodeError

from robustsurg_deploy.description import METADATA_KEY, ModelDescription
from robustsurg_deploy.errors import InputError
from robustsurg_deploy.weights import CHECKSUM_KEY, checksum, is_checkpoint, verify_checksum


@dataclass(frozen=True)
class ModelFile:
    content: bytes
    proto: onnx.ModelProto  # shared: change only a copy
    description: ModelDescription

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
        verify_checksum(entries, _weights(model), path)
        return cls(content, model, description)

    @property
    def output_names(self) -> tuple[str, ...]:
        return tuple(output.name for output in self.proto.graph.output)


def _weights(model: onnx.ModelProto) -> Iterable[bytes]:
    return (tensor.raw_data for tensor in model.graph.initializer)


def describe_model(model: onnx.ModelProto, description: ModelDescription) -> None:
    """Write the metadata that makes a graph a model file."""
    entries = {METADATA_KEY: description.model_dump_json(), CHECKSUM_KEY: checksum(_weights(model))}
    onnx.helper.set_model_props(model, entries)


def copy_of(model: onnx.ModelProto) -> onnx.ModelProto:
    copy = onnx.ModelProto()
    copy.CopyFrom(model)
    return copy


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
