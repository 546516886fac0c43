import pytest
import torch
from timm.models.resnet import BasicBlock

from robustsurg_deploy.description.architecture import SegmentationArchitecture
from robustsurg_deploy.models.checkpoint import load_segmenter
from robustsurg_deploy.models.pruning import narrow
from robustsurg_deploy.models.segmentation import SegmentationNetwork


@torch.no_grad()
def test_channels_that_never_change_go_first_and_leave_their_constant_behind():
    torch.manual_seed(0)
    block = BasicBlock(8, 8).eval()
    block.bn1.weight[[1, 4, 6]] = 0
    block.bn1.bias[[1, 4, 6]] = torch.tensor([2.0, -1, 0.5])
    features = torch.randn(1, 8, 9, 9)
    before = block(features)
    narrow(block, 5)
    assert block.conv1.out_channels == 5
    inner = ..., slice(1, -1), slice(1, -1)  # padding hides a part of the constant
    torch.testing.assert_close(block.eval()(features)[inner], before[inner], atol=1e-4, rtol=0)


def test_a_narrower_network_inherits_trained_channels():
    wide, description = load_segmenter("lite")
    narrower = description.architecture.model_copy(update={"lite_inner_widths": (8, 16, 32, 64)})
    network = SegmentationNetwork(description.changed(architecture=narrower))
    network.inherit(wide.state_dict(), [[index] for index in range(len(description.classes))])
    kernels, trained = (
        each.encoder.stages["layer2"].body[0][0].conv1.weight for each in (network, wide)
    )
    assert len(kernels) == 16
    assert all(any(torch.equal(kernel, other) for other in trained) for kernel in kernels)


def test_a_block_cannot_be_widened():
    with pytest.raises(ValueError, match="at most"):
        SegmentationArchitecture(lite_inner_widths=(64, 128, 300, 512))
