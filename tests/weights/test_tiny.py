"""The bundled `tiny`, with floors a little under the figures of its card."""

import pytest

from robustsurg_deploy import Segmenter
from robustsurg_deploy.data.datasets import open_dataset
from robustsurg_deploy.evaluation.scoring import score, summarise
from robustsurg_deploy.support.pictures import read_image


@pytest.fixture(scope="module")
def tiny():
    return Segmenter("tiny")


def test_it_keeps_lites_ids_and_kinds(tiny, segmenter):
    assert tiny.classes == [*segmenter.classes[:13], "trocar"]
    assert tiny.instrument_names == segmenter.instrument_names


def test_it_outlines_tools_and_gallbladders_of_unseen_patients(tiny, real_data):
    scores = score(tiny, open_dataset(real_data / "endoscapes").subset("val"))
    classes = summarise(scores)["classes"]
    assert classes["tool"]["iou"] >= 78 and classes["gallbladder"]["iou"] >= 78


def test_it_has_its_own_tests_of_what_it_sees(tiny, real_data):
    surgery = tiny(read_image(min((real_data / "sages/val").glob("*.jpg"))))
    photograph = tiny(read_image(max((real_data / "photographs").glob("*.jpg"))))
    assert (surgery.view, surgery.familiar) == ("inside", True)
    assert (photograph.view, photograph.familiar) == ("outside", False)
