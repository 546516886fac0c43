from dataclasses import replace

import numpy as np
import pytest

from robustsurg_deploy import Segmenter
from robustsurg_deploy.data.datasets import open_dataset
from robustsurg_deploy.description.naming import NameCalibration
from robustsurg_deploy.description.vocabulary import KINDS
from robustsurg_deploy.evaluation import naming
from robustsurg_deploy.runtime.instruments.finder import Finder


def drawn_scores(count):
    return np.random.default_rng(0).dirichlet(np.full(len(KINDS), 0.4), count)


def test_the_fit_undoes_overconfidence_and_loses_few_right_names():
    scores = drawn_scores(3000)
    truths = (scores.cumsum(axis=1) > np.random.default_rng(1).random((3000, 1))).argmax(axis=1)
    examples = naming.Examples(2 * np.log(scores), np.full(3000, 5), truths)
    fitted = naming.fit_to_examples(NameCalibration(), examples)
    assert fitted.clear_margin == 5
    assert fitted.temperature == pytest.approx(2, abs=0.1)
    of_right_names = scores.max(axis=1)[scores.argmax(axis=1) == truths]
    assert (of_right_names < fitted.unknown_below).mean() == pytest.approx(0.02, abs=0.01)


def test_few_strange_instruments_of_any_set_reach_the_level_of_an_absent_kind():
    scores = drawn_scores(2000)
    hard, easy = (naming.Instances(np.log(scores), np.full(2000, each)) for each in (9, 1))
    fitted = naming.fit_to_strangers(NameCalibration(temperature=1), [easy, hard], KINDS)
    named = scores[:, KINDS.index("clipper")] >= fitted.level("clipper")
    assert named.mean() == pytest.approx(0.02, abs=0.005)
    assert fitted.level("hook") == fitted.unknown_below


def test_names_that_are_all_right_settle_nothing():
    logits = np.log(drawn_scores(200))
    assert not naming.Examples(logits, np.ones(200), logits.argmax(axis=1)).are_enough


def test_examples_do_not_depend_on_the_calibration_that_a_model_has(segmenter, real_data):
    dataset = open_dataset(real_data / "m2cai16").subset("val")
    few = replace(dataset, samples=dataset.samples[:3])
    other = Segmenter()
    calibration = NameCalibration(temperature=3, clear_margin=20)
    other.description = other.description.model_copy(update={"naming": calibration})
    other._model.finder = Finder(other.description)
    ours, theirs = (naming.named_examples(each, [few]) for each in (segmenter, other))
    assert len(ours.truths) >= 2
    assert ours.scores(calibration) == pytest.approx(theirs.scores(calibration), abs=1e-4)


@pytest.mark.parametrize("name", ["m2cai16", "cholecseg8k"])
def test_boxes_and_masks_give_examples_and_a_few_change_nothing(segmenter, real_data, name):
    dataset = open_dataset(real_data / name).subset("val")
    few = replace(dataset, samples=dataset.samples[:80:8])
    examples = naming.named_examples(segmenter, [few])
    assert len(examples.truths) >= 4
    assert (examples.logits.argmax(axis=1) == examples.truths).mean() > 0.5
    assert naming.fit_naming(segmenter, [few]) == segmenter.description.naming
