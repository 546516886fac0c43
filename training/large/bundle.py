"""Put a trained `large` into the package: its checkpoint, and the skeleton of its model file.

python training/large/bundle.py runs/veto/last.safetensors runs/veto/large.int8.onnx
"""

import shutil
import sys
from pathlib import Path

from robustsurg_deploy.export.transformers import write_skeleton
from robustsurg_deploy.weights import FOLDER

if __name__ == "__main__":
    checkpoint, model_file = map(Path, sys.argv[1:])
    shutil.copyfile(checkpoint, FOLDER / "large.safetensors")
    write_skeleton(model_file, FOLDER / "large.skeleton.onnx")
