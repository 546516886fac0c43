"""A model file is one ONNX file with the model's description in its metadata."""

from dataclasses import dataclass
from pathlib import Path

import onnx
from google.protobuf.message import DecodeError

from robustsurg_deploy.description import ModelDescription
from robustsurg_deploy.errors import InputError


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
