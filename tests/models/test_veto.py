import numpy as np
import pytest
import torch
from pydantic import ValidationError

from robustsurg_deploy import Segmenter
from robustsurg_deploy.description.architecture import SegmentationArchitecture
from robustsurg_deploy.description.classes import describe_classes
from robustsurg_deploy.description.model import ModelDescription
from robustsurg_deploy.description.vocabulary import role_by_name
from robustsurg_deploy.export.model_file import export_model
from robustsurg_deploy.models.checkpoint import build_network, save_checkpoint
from robustsurg_deploy.models.veto import build_veto
from robustsurg_deploy.training.segmentation.start import kept_architecture

VETO = {"classes": ["liver", "gallbladder"], "threshold": 2}
ARCHITECTURE = SegmentationArchitecture(backbone="lite", presence_gate=True, veto=VETO)
NAMES = ["background", "liver", "gallbladder", "fat", "hook"]


def described(names=NAMES, architecture=ARCHITECTURE):
    classes = describe_classes(names, [role_by_name(name) for name in names])
    return ModelDescription(
        name="a", classes=classes, input_size=(64, 64), architecture=architecture
    )


@pytest.mark.parametrize(
    ("liver", "gallbladder", "expected"),
    [(5, -9, [0, 1, 2, 3, 4]), (-9, 2.5, [0, 1, 2, 3, 4]), (1.5, 1.5, [0, 0, 0, 3, 4])],
)
def test_the_organs_lose_their_names_unless_one_of_them_is_surely_in_view(
    liver, gallbladder, expected
):
    logits = 20 * torch.eye(5).view(1, 5, 1, 5)
    logits[:, 3] += 15  # the runner-up does not inherit an organ's pixels
    votes = torch.tensor([9.0, liver, gallbladder, 9, 9]).view(1, 5, 1, 1)
    assert build_veto(described(), 8)(logits, votes).argmax(dim=1).flatten().tolist() == expected


def test_a_models_outputs_obey_the_veto_and_its_training_does_not():
    network, images = build_network(described()).eval(), torch.rand(1, 3, 64, 64)
    network.head.classifier.bias.data[1] = 50
    network.gate.vote.bias.data[:] = 1
    assert (network(images).logits.argmax(dim=1) == 1).all()
    assert not network.outputs(images)["logits"].argmax(dim=1).any()


def test_an_own_vote_is_open_until_it_is_fitted_and_then_overrules_the_gate():
    architecture = SegmentationArchitecture(
        backbone="lite", presence_gate=True, veto={**VETO, "own_vote": True}
    )
    network = build_network(described(architecture=architecture)).eval()
    network.head.classifier.bias.data[1] = 50
    network.gate.vote.bias.data[:] = 9
    images = torch.rand(1, 3, 64, 64)
    assert (network.outputs(images)["logits"].argmax(dim=1) == 1).all()
    network.veto.set_vote(torch.zeros(256), bias=1)
    assert not network.outputs(images)["logits"].argmax(dim=1).any()


@pytest.mark.parametrize(("vote", "expected"), [(1, "background"), (3, "liver")])
def test_the_veto_is_part_of_the_exported_file(tmp_path, vote, expected):
    network = build_network(described()).eval()
    network.head.classifier.bias.data[1] = 50
    network.gate.vote.weight.data[:] = 0
    network.gate.vote.bias.data[:] = vote
    save_checkpoint(tmp_path / "a.safetensors", network, described())
    export_model(tmp_path / "a.safetensors", tmp_path / "a.onnx")
    mask = Segmenter(tmp_path / "a.onnx")(np.full((64, 64, 3), 150, np.uint8)).mask
    assert (mask == NAMES.index(expected)).all()


def test_labels_of_a_vetoed_organ_end_the_veto_and_other_labels_keep_it():
    assert kept_architecture(ARCHITECTURE, ["hook", "fat"]) == ARCHITECTURE
    assert kept_architecture(ARCHITECTURE, ["hook", "liver"]).veto is None


@pytest.mark.parametrize("names", [["background", "polyp"], ["liver", "fat"]])
def test_a_veto_lapses_without_its_classes(names):
    assert build_veto(described(names), 8) is None


def test_a_veto_needs_the_gate():
    with pytest.raises(ValidationError, match="needs presence_gate"):
        SegmentationArchitecture(veto=VETO)
