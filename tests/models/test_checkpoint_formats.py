"""What format version 1 fixed. If one of these must change, stored files need a migration."""

import hashlib

import pytest
import torch

from robustsurg_deploy.description.model import METADATA_KEY, ModelDescription
from robustsurg_deploy.models.checkpoint import build_network

DESCRIPTION_1 = """{
 "format_version": 1, "name": "a", "task": "%s", "input_size": [96, 96], "architecture": %s,
 "classes": [{"name": "b", "colour": [0, 0, 0], "validated": true},
  {"name": "c", "colour": [1, 2, 3]}],
 "mean": [0.5, 0.5, 0.5], "std": [0.2, 0.2, 0.2], "framing": false, "trained": true,
 "training_data": ["d"], "licence": "e", "scores": {"validation_miou": 1}, "precision": "fp32",
 "parameters": null, "gmac": null,
 "familiarity": [
  {"start": 0, "stop": 1, "rows": "AAAAAAAAgD8=", "variances": [],
   "residual_variance": 1, "threshold": 1},
  {"weights": [1], "bias": 0, "threshold": 1}]
}"""


@pytest.mark.parametrize(
    ("task", "architecture", "tensor_layout"),
    [
        ("segmentation", '{"backbone": "lite", "lite_depths": [1, 1, 2, 1]}', "4b37813efa1d"),
        ("segmentation", '{"backbone": "resnet50", "method": "robustsurg"}', "ab66f1d5a9f8"),
        ("segmentation", '{"backbone": "mobilenet_v2", "method": "ibn"}', "76c27ed90668"),
        ("segmentation", '{"backbone": "shufflenet_v2", "method": "snr"}', "ed4c1807ec31"),
        ("classification", '{"backbone": "resnet18", "reconstruction_size": 48}', "65550b28e01f"),
    ],
)
def test_version_1_checkpoints_still_fit_their_networks(task, architecture, tensor_layout):
    metadata = {METADATA_KEY: DESCRIPTION_1 % (task, architecture)}
    with torch.device("meta"):
        network = build_network(ModelDescription.from_metadata(metadata, "stored"))
    layout = sorted((name, list(tensor.shape)) for name, tensor in network.state_dict().items())
    assert hashlib.sha256(str(layout).encode()).hexdigest()[:12] == tensor_layout
