"""Fit the probe behind `result.view`, and write it into each of a model's files.

python training/fit_views.py DATA runs/lite/lite.int8.onnx runs/lite/last.safetensors

The first file is the one that runs; it may be a skeleton. No weight changes.
"""

import argparse
from pathlib import Path

import numpy as np
from description_files import write_field

from robustsurg_deploy import Segmenter
from robustsurg_deploy.training.scope_views.examples import examples
from robustsurg_deploy.training.scope_views.material import fitting_material
from robustsurg_deploy.training.scope_views.probe import fit_probe
from robustsurg_deploy.training.scope_views.statistics import Statistics
from robustsurg_deploy.weights.assembly import assembled

EXAMPLES = 4500
EXAMPLES_IF_FROZEN = 400  # such a backbone is slow, and its features need fewer

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--cache", type=Path, default=Path("runs/views"), help="of statistics")
    arguments = parser.parse_args()
    model = arguments.files[0]
    segmenter = Segmenter(assembled(model) if ".skeleton" in model.suffixes else model, threads=1)
    count = EXAMPLES_IF_FROZEN if segmenter.description.has_frozen_backbone else EXAMPLES
    statistics_of = Statistics(segmenter.engine, arguments.cache)
    frames = examples(fitting_material(arguments.data), count)
    views, statistics = zip(*((view, statistics_of(frame)) for view, frame in frames), strict=True)
    probe = fit_probe(np.array(statistics), views)
    for path in arguments.files:
        write_field(path, "views", probe)
