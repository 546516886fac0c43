import pytest
import torch

from robustsurg_deploy.data.datasets import open_dataset
from robustsurg_deploy.support.errors import InputError
from robustsurg_deploy.training.label_space import LabelSpace, set_ids
from robustsurg_deploy.training.segmentation.frames import FrameStore
from robustsurg_deploy.training.segmentation.relabelling import narrow_labels, narrowed
from robustsurg_deploy.training.segmentation.sources import Source


def test_only_a_set_is_narrowed_only_to_a_member_and_only_if_the_models_are_sure():
    space = LabelSpace("abc")
    a_or_b = space.label_for(frozenset([0, 1]))
    labels = torch.tensor([[[a_or_b, a_or_b, a_or_b, 0, 255]]])
    a, b, c_then_b = [0.9, 0.05, 0.05], [0.05, 0.9, 0.05], [0.01, 0.09, 0.9]
    opinions = [
        torch.tensor(pixels).log().T[None, :, None]
        for pixels in ([a, a, c_then_b, b, b], [a, b, c_then_b, b, b])
    ]
    assert narrowed(labels, space.membership(), opinions).tolist() == [[[0, a_or_b, 1, 0, 255]]]


def test_the_bundled_model_names_the_rest_of_endoscapes_and_leaves_its_gallbladder(
    real_data, segmenter
):
    dataset, space = open_dataset(real_data / "endoscapes/val"), LabelSpace(segmenter.classes)
    del dataset.samples[4:]
    table = space.table_for(dataset, ["cystic_duct"])

    def read(sample):
        image, mask = dataset.read(sample)
        return image, table[mask]

    frames = FrameStore([Source(dataset.samples, read)], (96, 128), True)
    before = set_ids(frames.batch(torch.arange(4))[1])
    narrow_labels(frames, space, ["lite"], torch.device("cpu"))
    after = set_ids(frames.batch(torch.arange(4))[1])
    gallbladder, liver = map(segmenter.classes.index, ["gallbladder", "liver"])
    assert torch.equal(before == gallbladder, after == gallbladder)
    assert not (before == liver).any() and (after == liver).float().mean() > 0.05
    with pytest.raises(InputError, match="lite: the labeller has other classes"):
        narrow_labels(frames, LabelSpace("ab"), ["lite"], torch.device("cpu"))
