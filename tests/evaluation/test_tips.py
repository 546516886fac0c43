from types import SimpleNamespace

import numpy as np
import pytest

from robustsurg_deploy.evaluation.tips import TipErrors, true_ends
from robustsurg_deploy.scope.geometry import Box, Scope

SCOPE = Scope(Box(0, 0, 300, 400))


def test_only_a_long_rod_with_one_free_end_is_scored():
    mask = np.zeros((300, 400), bool)
    mask[40:61, 200:] = True
    mask[100:120] = True  # it has no end in view
    mask[200:280, :90] = True  # it has no clear axis
    (true,) = true_ends(mask, SCOPE)
    assert true.end == pytest.approx((200, 50), abs=2)

    errors = TipErrors()
    errors.add([SimpleNamespace(mask=true.mask, tip=true.end + np.array([0, 20]))], mask, SCOPE)
    errors.add([], mask, SCOPE)
    assert errors.errors == [pytest.approx(0.05)] and errors.missed == 1
