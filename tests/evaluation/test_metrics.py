import numpy as np
import pytest

from robustsurg_deploy.data.labels import load_label_set
from robustsurg_deploy.evaluation import metrics

TRUTH = np.array([[0, 0, 0, 0, 1, 1, 255]], np.uint8)
PREDICTED = np.array([[0, 0, 0, 2, 1, 0, 1]], np.uint8)


def test_worked_example():
    confusion = metrics.confusion_matrix(TRUTH, PREDICTED, 3)
    found = {name: values[:2].tolist() for name, values in metrics.class_metrics(confusion).items()}
    assert found == {
        "iou": [60, 50],
        "dice": [75, pytest.approx(200 / 3)],
        "precision": [75, 100],
        "recall": [75, 50],
        "accuracy": pytest.approx([400 / 6, 500 / 6]),
    }
    assert metrics.mean_iou(confusion) == 55  # class 2 is predicted but not in the truth
    assert metrics.pixel_accuracy(confusion) == pytest.approx(400 / 6)


def test_endovits_protocol_counts_a_class_wherever_it_is_present_or_predicted():
    perfect = metrics.confusion_matrix(TRUTH, TRUTH.clip(max=1), 4)
    by_class = metrics.per_image_iou(
        np.array([metrics.confusion_matrix(TRUTH, PREDICTED, 4), perfect])
    )
    assert by_class[:3].tolist() == [80, 75, 0] and np.isnan(by_class[3])


def test_merging_forgives_confusion_inside_a_merged_class():
    names = load_label_set("cholecseg8k").names
    grasper, hook, blood, duct = map(names.index, ("grasper", "hook", "blood", "cystic_duct"))
    confusion = metrics.confusion_matrix(np.uint8([grasper, blood]), np.uint8([hook, duct]), 13)
    assert metrics.mean_iou(confusion) == 0
    assert metrics.mean_iou(metrics.merge_as_endovit(confusion, names)) == 100
    assert metrics.merge_as_endovit(confusion[:2, :3], names[:2]) is None
