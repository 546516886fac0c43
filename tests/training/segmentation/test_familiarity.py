import numpy as np
import pytest

from robustsurg_deploy.runtime.familiarity import Familiarity
from robustsurg_deploy.training.segmentation.familiarity import fit_familiarity
from robustsurg_deploy.training.segmentation.observations import Observations


@pytest.mark.parametrize(("odd_frames", "is_familiar"), [(2, False), (100, True)])
def test_a_set_widens_what_is_familiar_unless_it_is_only_a_few_frames(odd_frames, is_familiar):
    usual = np.random.default_rng(0).normal(size=(1000, 16))
    usual[:odd_frames] *= 10
    sets = np.arange(1000) < odd_frames
    videos = np.where(sets, 0, np.arange(1000))
    seen = Observations(usual, [], [], videos, sets, [slice(0, 16)], 16)
    familiarity = Familiarity(fit_familiarity(seen))
    assert familiarity(np.zeros(16))
    assert familiarity(np.tile([4.0, -4.0], 8)) == is_familiar
