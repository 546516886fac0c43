import numpy as np
import pytest

from robustsurg_deploy.backends.agreement import (
    TOLERANCES,
    Agreement,
    class_agreements,
    output_error,
)

NAMES = ["liver", "hook", "absent"]


def compared(hook_leads, actual_ids):
    """With INT8's ties. Each prediction is given by the hook's lead over the liver."""
    logits = np.zeros((len(hook_leads), len(NAMES)))
    logits[:, 1] = hook_leads
    logits[:, 2] = -20
    return class_agreements(logits, np.array(actual_ids), NAMES, TOLERANCES["int8"].tie_lead)


def int8_faults(classes):
    agreement = Agreement(frames=1, percent=0, classes=classes, output_errors={})
    return agreement.faults(TOLERANCES["int8"])


def test_near_ties_are_reported_and_not_held_against_a_class():
    classes = compared([-5, 5, 5, 0.2], actual_ids=[0, 1, 1, 0])
    assert list(classes) == ["liver", "hook"]
    assert classes["hook"].predictions == 3
    assert classes["hook"].iou == pytest.approx(100 * 2 / 3)
    assert classes["hook"].decisive_iou == 100
    assert int8_faults(classes) == []


def test_an_invented_class_is_a_fault():
    classes = compared([-5] * 100, actual_ids=[0] * 99 + [2])
    assert int8_faults(classes) == ["class 'absent' overlaps by 0.00% (at least 90%)"]


@pytest.mark.parametrize(("lost", "faults"), [(1, 0), (3, 1)])
def test_int8_may_lose_a_speck_and_no_more(lost, faults):
    hook_leads = np.full(20_000, -5)
    hook_leads[:lost] = 5
    classes = compared(hook_leads, actual_ids=[0] * 20_000)
    assert len(int8_faults(classes)) == faults


def test_a_large_average_does_not_hide_lost_peaks():
    heads = np.full((1, 100), -8.0)
    heads[0, :2] = 2
    assert output_error(heads, np.full_like(heads, -8)) > 1


def test_good_frames_do_not_hide_a_bad_one():
    expected = np.tile([-1.0, 1.0], (50, 1))
    actual = expected.copy()
    actual[7] += 0.5
    assert output_error(expected, actual) == 0.5
