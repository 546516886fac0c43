from dataclasses import replace

import numpy as np
import pytest

from robustsurg_deploy.data.datasets import open_dataset
from robustsurg_deploy.description.naming import NameCalibration
from robustsurg_deploy.description.vocabulary import KINDS
from robustsurg_deploy.evaluation import naming


def drawn_scores(count):
    return np.random.default_rng(0).dirichlet(np.full(len(KINDS), 0.4), count)


def test_the_fit_undoes_overconfidence_and_loses_few_right_names():
    scores = drawn_scores(3000)
    truths = (scores.cumsum(axis=1) > np.random.default_rng(1).random((3000, 1))).argmax(axis=1)
    fitted = naming.fit_to_examples(NameCalibration(), naming.Examples(2 * np.log(scores), truths))
    assert fitted.temperature == pytest.approx(2, abs=0.1)
    of_right_names = scores.max(axis=1)[scores.argmax(axis=1) == truths]
    assert (of_right_names < fitted.unknown_below).mean() == pytest.approx(0.02, abs=0.01)


def test_few_strange_instruments_reach_the_level_of_an_absent_kind():
    scores = drawn_scores(2000)
    fitted = naming.fit_to_strangers(NameCalibration(temperature=1), np.log(scores), KINDS)
    named = scores[:, KINDS.index("clipper")] >= fitted.level("clipper")
    assert named.mean() == pytest.approx(0.025, abs=0.005)
    assert fitted.level("hook") == fitted.unknown_below


def test_names_that_are_all_right_settle_nothing():
    logits = np.log(drawn_scores(200))
    assert not naming.Examples(logits, logits.argmax(axis=1)).are_enough


@pytest.mark.parametrize("name", ["m2cai16", "cholecseg8k"])
def test_boxes_and_masks_give_examples_and_a_few_change_nothing(segmenter, real_data, name):
    dataset = open_dataset(real_data / name).subset("val")
    few = replace(dataset, samples=dataset.samples[:80:8])
    examples = naming.named_examples(segmenter, [few])
    assert len(examples.truths) >= 4
    assert (examples.logits.argmax(axis=1) == examples.truths).mean() > 0.5
    assert naming.fit_naming(segmenter, [few]) == segmenter.description.naming
