"""The bundled `large`, made whole from its skeleton. It fetches DINOv2-base once."""

from dataclasses import replace

import pytest

from robustsurg_deploy import Segmenter
from robustsurg_deploy.backends.model_file import read_description
from robustsurg_deploy.data.datasets import open_dataset
from robustsurg_deploy.evaluation.scoring import score, summarise
from robustsurg_deploy.support.pictures import read_image
from robustsurg_deploy.weights import is_bundled, resolve_model


@pytest.fixture(scope="module")
def large():
    return Segmenter("large", backend="openvino")


def test_it_keeps_lites_ids_and_is_its_own_checkpoints_file(large, segmenter):
    assert large.classes == [*segmenter.classes[:13], "trocar"]
    assert is_bundled(large.model_path)
    checkpoint = read_description(resolve_model("large", checkpoint=True))
    assert large.description.familiarity == checkpoint.familiarity


def test_it_outlines_tools_and_gallbladders_of_unseen_patients(large, real_data):
    dataset = open_dataset(real_data / "endoscapes").subset("val")
    classes = summarise(score(large, replace(dataset, samples=dataset.samples[::8])))["classes"]
    assert classes["tool"]["iou"] > 80 and classes["gallbladder"]["iou"] > 75


def test_an_unseen_trocar_is_no_instrument(large, real_data):
    result = large(read_image(real_data / "intermountain/trocar/00007_58140.jpg"))
    assert (result.box.crop(result.mask) == large.classes.index("trocar")).mean() > 0.5
    assert not result.instruments
