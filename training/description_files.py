"""Write something that was fitted into the description of a checkpoint or a model file."""

import json
from pathlib import Path

import onnx
import safetensors.numpy
from pydantic import BaseModel

from robustsurg_deploy.description.model import METADATA_KEY
from robustsurg_deploy.support.files import replacing
from robustsurg_deploy.weights import is_checkpoint


def write_field(path: Path, name: str, value: BaseModel) -> None:
    def changed(description: str) -> str:
        return json.dumps(json.loads(description) | {name: value.model_dump()})

    if is_checkpoint(path):
        with safetensors.safe_open(path, "numpy") as file:
            metadata = file.metadata()
        metadata[METADATA_KEY] = changed(metadata[METADATA_KEY])
        content = safetensors.numpy.save(safetensors.numpy.load_file(path), metadata)
    else:
        model = onnx.load(path, load_external_data=False)
        (entry,) = (each for each in model.metadata_props if each.key == METADATA_KEY)
        entry.value = changed(entry.value)
        content = model.SerializeToString()
    with replacing(path) as scratch:
        scratch.write_bytes(content)
