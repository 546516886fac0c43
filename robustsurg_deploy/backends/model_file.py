"""A model file is one ONNX file with the model's description and checksum in its metadata."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from robustsurg_deploy.backends.cache import EngineCache
from robustsurg_deploy.description.checksum import CHECKSUM_KEY, checksum, verify_checksum
from robustsurg_deploy.description.model import METADATA_KEY, ModelDescription
from robustsurg_deploy.support.errors import InputError
from robustsurg_deploy.weights import is_checkpoint

if TYPE_CHECKING:
    from onnx import ModelProto

MAX_HEADER_BYTES = 100_000_000  # as safetensors has it


@dataclass(frozen=True)
class ModelFile:
    """Bytes that were checked before are not parsed again: importing onnx can take a second."""

    content: bytes
    path: Path

    @classmethod
    def read(cls, path: Path) -> "ModelFile":
        model = cls(path.read_bytes(), path)
        _ = model.description  # so that a bad file is refused here
        return model

    @cached_property
    def proto(self) -> "ModelProto":
        """Shared: change only a copy."""
        import onnx
        from google.protobuf.message import DecodeError

        try:
            return onnx.load_from_string(self.content)
        except DecodeError:
            raise InputError(
                f"{self.path}: not a model file or a checkpoint, or it is cut off"
            ) from None

    @cached_property
    def description(self) -> ModelDescription:
        entries = EngineCache("onnx", "any").remember(self.content, "metadata", self._metadata)
        return ModelDescription.from_metadata(json.loads(entries), self.path)

    def _metadata(self) -> bytes:
        entries = {entry.key: entry.value for entry in self.proto.metadata_props}
        verify_checksum(entries, _weights(self.proto), self.path)
        return json.dumps(entries).encode()

    @property
    def output_names(self) -> tuple[str, ...]:
        return tuple(output.name for output in self.proto.graph.output)


def _weights(model: "ModelProto") -> Iterable[bytes]:
    return (tensor.raw_data for tensor in model.graph.initializer)


def describe_model(model: "ModelProto", description: ModelDescription) -> None:
    """Write the metadata that makes a graph a model file."""
    entries = {METADATA_KEY: description.model_dump_json(), CHECKSUM_KEY: checksum(_weights(model))}
    del model.metadata_props[:]
    for key, value in entries.items():
        model.metadata_props.add(key=key, value=value)


def copy_of(model: "ModelProto") -> "ModelProto":
    copy = type(model)()
    copy.CopyFrom(model)
    return copy


def read_description(path: Path) -> ModelDescription:
    """Of a model file or a checkpoint, without loading an engine or torch."""
    if not is_checkpoint(path):
        return ModelFile.read(path).description
    with path.open("rb") as file:
        header = file.read(min(int.from_bytes(file.read(8), "little"), MAX_HEADER_BYTES))
    try:
        return ModelDescription.from_metadata(json.loads(header).get("__metadata__"), path)
    except (json.JSONDecodeError, UnicodeDecodeError, RecursionError):
        raise InputError(f"{path}: not a usable checkpoint (its header is damaged)") from None
