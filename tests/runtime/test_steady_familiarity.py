import itertools

import numpy as np
import pytest

from robustsurg_deploy.runtime.familiarity import SteadyFamiliarity


def steadied(verdicts, rate):
    steady = SteadyFamiliarity()
    return [steady(verdict, index / rate) for index, verdict in enumerate(verdicts)]


@pytest.mark.parametrize("rate", [25, 5])
def test_footage_at_the_threshold_stays_unfamiliar_until_two_seconds_after_it(rate):
    flicker = (np.random.default_rng(0).random(10 * rate) < 0.4).tolist()
    verdicts = [True] * rate + [False] * rate + flicker + [True] * (2 * rate + 1)
    steady = steadied(verdicts, rate)
    assert [verdict for verdict, _ in itertools.groupby(steady)] == [True, False, True]
    assert not any(after and not before for before, after in zip(verdicts, steady, strict=True))


def test_one_odd_frame_costs_little_and_a_model_without_tests_says_nothing():
    assert steadied([True, False] + [True] * 20, 25).count(False) <= 10
    assert steadied([None] * 3, 25) == [None] * 3
