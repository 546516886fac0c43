"""Fit the calibration of a bundled model's names, and write it into each of the model's files.

python training/fit_naming.py DATA runs/lite/lite.int8.onnx runs/lite/last.safetensors

The first file is the one that runs. No weight changes.
"""

import json
import sys
from pathlib import Path

import onnx
import safetensors.numpy

from robustsurg_deploy import Segmenter
from robustsurg_deploy.data.datasets import open_dataset
from robustsurg_deploy.description.model import METADATA_KEY
from robustsurg_deploy.description.naming import NameCalibration
from robustsurg_deploy.evaluation.naming import fit_naming
from robustsurg_deploy.support.files import find_files, replacing
from robustsurg_deploy.support.pictures import IMAGE_SUFFIXES
from robustsurg_deploy.weights import is_checkpoint

STRANGE_SETS = "desmoke", "robustmis/val/images"  # robotic hysterectomies, and colorectal surgery


def with_naming(description: str, naming: NameCalibration) -> str:
    return json.dumps(json.loads(description) | {"naming": naming.model_dump()})


def write_naming(path: Path, naming: NameCalibration) -> None:
    if is_checkpoint(path):
        with safetensors.safe_open(path, "numpy") as file:
            metadata = file.metadata()
        metadata[METADATA_KEY] = with_naming(metadata[METADATA_KEY], naming)
        content = safetensors.numpy.save(safetensors.numpy.load_file(path), metadata)
    else:
        model = onnx.load(path, load_external_data=False)
        (entry,) = (each for each in model.metadata_props if each.key == METADATA_KEY)
        entry.value = with_naming(entry.value, naming)
        content = model.SerializeToString()
    with replacing(path) as scratch:
        scratch.write_bytes(content)


if __name__ == "__main__":
    data, *files = map(Path, sys.argv[1:])
    strange = [find_files(data / name, IMAGE_SUFFIXES, recursive=True) for name in STRANGE_SETS]
    fitted = fit_naming(
        Segmenter(files[0]), [open_dataset(data / "m2cai16").subset("val")], strange
    )
    for each in files:
        write_naming(each, fitted)
    print(fitted)
