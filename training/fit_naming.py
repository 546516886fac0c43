"""Fit the calibration of a bundled model's names, and write it into each of the model's files.

python training/fit_naming.py DATA runs/lite/lite.int8.onnx runs/lite/last.safetensors

The first file is the one that runs. No weight changes.
"""

import sys
from pathlib import Path

from description_files import write_field

from robustsurg_deploy import Segmenter
from robustsurg_deploy.data.datasets import open_dataset
from robustsurg_deploy.evaluation.naming import fit_naming
from robustsurg_deploy.support.files import find_files
from robustsurg_deploy.support.pictures import IMAGE_SUFFIXES

STRANGE_SETS = "desmoke", "robustmis/val/images"  # robotic hysterectomies, and colorectal surgery


if __name__ == "__main__":
    data, *files = map(Path, sys.argv[1:])
    strange = [find_files(data / name, IMAGE_SUFFIXES, recursive=True) for name in STRANGE_SETS]
    fitted = fit_naming(
        Segmenter(files[0]), [open_dataset(data / "m2cai16").subset("val")], strange
    )
    for each in files:
        write_field(each, "naming", fitted)
    print(fitted)
