import numpy as np
import pytest

from robustsurg_deploy.training.segmentation.veto import MISSED, Examples, fit_vote


def examples(seed):
    """Set 0 shows the organs plainly, set 1 faintly, and set 2 not at all."""
    random = np.random.default_rng(seed)
    sets = np.repeat([0, 1, 2], 1500)
    features = random.normal(size=(len(sets), 6)) * [1, 1, 30, 1, 1, 0] + 100
    features[:, 0] += np.array([9, 5, 0])[sets]
    return Examples(features, sets < 2, sets, np.arange(len(sets)) // 10)


def test_the_hardest_set_decides_the_threshold():
    weights, bias = fit_vote(examples(0))
    new = examples(1)
    plain, faint, absent = (new.features @ weights + bias > 0).reshape(3, -1).mean(axis=1)
    assert plain == 1 and absent < 0.01
    assert faint == pytest.approx(1 - MISSED, abs=0.02)
