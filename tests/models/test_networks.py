import pytest
import safetensors.torch
import timm
import torch
import torchvision
from torch import nn

from robustsurg_deploy.description.model import METADATA_KEY
from robustsurg_deploy.models.checkpoint import build_network, load_checkpoint, save_checkpoint
from robustsurg_deploy.models.dife import SNR
from robustsurg_deploy.models.folding import FoldedBlock, FoldedNetwork
from robustsurg_deploy.models.pretrained import fetch_weights
from robustsurg_deploy.models.segmentation import demote_absent
from robustsurg_deploy.support.errors import InputError
from tests.helpers.models import describe, randomised


def count(module):
    return sum(parameter.numel() for parameter in module.parameters())


def test_the_papers_parameter_counts_and_work():
    baseline = build_network(describe(method="baseline"))
    assert count(baseline) == 45_076_922
    assert count(baseline) - count(baseline.auxiliary) == 40_350_125
    assert FoldedNetwork(baseline).count_work((480, 860))[1] == pytest.approx(109.3, abs=0.05)
    assert count(build_network(describe(method="snr"))) == 45_076_922 + 177_520
    places = ("layer1", "layer2", "layer3", "layer4")
    assert count(build_network(describe(method="snr", snr_places=places))) == 45_076_922 + 708_080


@pytest.mark.parametrize(
    ("method", "blocks"),
    [
        ("baseline", [None] * 5),
        ("ibn", ["affine"] * 3 + [None] * 2),
        ("robustnet", ["plain"] * 3 + [None] * 2),
        ("snr", [None, "snr", "snr", "snr", None]),
        ("robustsurg", ["plain", "snr", "snr", "snr", None]),
    ],
)
def test_each_method_puts_its_blocks_in_their_places(method, blocks):
    stages = build_network(describe(backbone="lite", method=method)).encoder.stages
    found = [
        "snr" if s.snr else None if not s.norm else "affine" if count(s.norm) else "plain"
        for s in stages.values()
    ]
    assert found == blocks
    has_batch_norm = any(isinstance(m, nn.BatchNorm2d) for m in stages["stem"].modules())
    assert has_batch_norm == (blocks[0] is None)


def test_snr_splits_the_residual_by_its_gate():
    block = SNR(2)
    nn.init.zeros_(block.excite.weight)
    block.excite.bias.data = torch.tensor([0.75, 0.5]).logit()
    trace = block(torch.tensor([[[[1.0, 5.0]], [[2.0, 2.0]]]]))
    # Channel 0 has N = (-1, 1) and R = (2, 4); channel 1 has N = 0 and R = 2.
    assert trace.output.flatten().tolist() == pytest.approx([0.5, 4, 1, 1], abs=1e-4)
    assert trace.discarded.flatten().tolist() == pytest.approx([-0.5, 2, 1, 1], abs=1e-4)


def test_folded_snr_equals_the_training_form():
    torch.manual_seed(0)
    block = SNR(32)
    for parameter in block.parameters():
        nn.init.normal_(parameter)
    features = torch.randn(3, 32, 9, 7) * 2 + 1
    assert torch.allclose(FoldedBlock(block)(features).output, block(features).output, atol=1e-4)


def test_a_class_that_is_sure_nowhere_loses_its_specks():
    logits = torch.tensor([[9, 0, 0, 0], [0, 9, 0.3, -9], [0, 0, 0, 0.3]]).view(1, 3, 1, 4)
    assert logits.argmax(dim=1).flatten().tolist() == [0, 1, 1, 2]
    assert demote_absent(logits).argmax(dim=1).flatten().tolist() == [0, 1, 1, 0]


def test_fp16_statistics_do_not_overflow():
    features = torch.tensor([600.0, -600.0]).repeat(1, 4, 2, 1).half()
    assert FoldedBlock(SNR(4))(features).deviation.flatten().tolist() == [600] * 4


@pytest.mark.parametrize("backbone", ["lite", "resnet50", "mobilenet_v2", "shufflenet_v2"])
def test_folding_drops_training_parts_and_changes_no_logit(backbone):
    network = randomised(describe(backbone=backbone))
    folded = FoldedNetwork(network)
    assert not any(isinstance(m, nn.BatchNorm2d | nn.Dropout2d) for m in folded.modules())
    pixels = torch.randint(0, 256, (1, 70, 107, 3))
    expected = network.outputs(pixels.permute(0, 3, 1, 2) / 255)
    found = folded(pixels)
    assert torch.allclose(found["logits"], expected["logits"], atol=1e-3)
    assert torch.allclose(found["statistics"], expected["statistics"], atol=1e-3)


@pytest.mark.parametrize(
    ("backbone", "original"),
    [
        ("lite", lambda: timm.create_model("resnet18")),
        ("mobilenet_v2", torchvision.models.mobilenet_v2),
        ("shufflenet_v2", torchvision.models.shufflenet_v2_x1_0),
    ],
)
def test_backbone_weights_load_from_a_file(tmp_path, backbone, original):
    source = original()
    torch.save(source.state_dict(), tmp_path / "weights.pth")
    weights = fetch_weights(str(tmp_path / "weights.pth"), backbone)
    network = build_network(describe(backbone=backbone), weights)
    assert torch.equal(next(network.parameters()), next(source.parameters()))
    with pytest.raises(InputError, match="not for this backbone"):
        build_network(describe(), weights)


def test_a_checkpoint_needs_no_recipe_and_a_bad_one_is_named(tmp_path):
    description, path = describe(backbone="lite"), tmp_path / "model.safetensors"
    network = randomised(description)
    save_checkpoint(path, network, description)
    loaded, loaded_description = load_checkpoint(path)
    images = torch.rand(1, 3, 64, 64)
    assert loaded_description == description
    assert torch.equal(loaded(images).logits, network(images).logits)

    path.write_bytes(path.read_bytes()[:100_000])
    with pytest.raises(InputError, match="not a usable checkpoint"):
        load_checkpoint(path)
    for metadata, cause in (None, "no model description"), ('{"format_version": 99}', "upgrade"):
        safetensors.torch.save_file(
            {"a": torch.ones(1)}, path, metadata and {METADATA_KEY: metadata}
        )
        with pytest.raises(InputError, match=cause):
            load_checkpoint(path)
