"""A result in the real IPython and the real supervision."""

import base64
import io
import subprocess
import sys
from dataclasses import replace
from fractions import Fraction
from importlib.util import find_spec

import numpy as np
import PIL.Image
import pytest

from robustsurg_deploy.video.phantom import Phantom
from tests.helpers.prerequisites import require

RGB = Phantom().draw(0)[0]
WITHOUT_EXTRAS = """
import sys
import numpy
import robustsurg_deploy as package

result = package.Segmenter()(numpy.zeros((8, 8, 3), "B"))
result.plot()
assert "av" not in sys.modules
for name in dir(package):
    getattr(package, name)
assert not {"pandas", "supervision", "IPython"} & {*sys.modules}

sys.modules.update(pandas=None, supervision=None)
for call in result.to_supervision, lambda: package.read_reports("."):
    try:
        call()
    except package.RobustSurgError as error:
        print(error)
"""


@pytest.fixture
def supervision():
    require(find_spec("supervision"), "needs the supervision extra")
    import supervision

    return supervision


def shown(value):
    """The picture and the text that a cell would show."""
    require(find_spec("IPython"), "needs IPython, from the dev extra")
    from IPython.core.formatters import DisplayFormatter

    data, _ = DisplayFormatter().format(value)
    png = data["image/png"]
    picture = PIL.Image.open(io.BytesIO(base64.b64decode(png) if isinstance(png, str) else png))
    return picture, data["text/plain"]


def test_a_result_shows_its_overlay(segmenter):
    result = segmenter(RGB)
    picture, text = shown(result)
    assert np.array_equal(picture, result.plot()) and not np.array_equal(picture, RGB)
    assert result.instruments[0].name in text
    assert np.array_equal(shown(result.plot())[0], picture)


def test_a_large_frame_is_shown_small_and_in_its_true_proportions(segmenter):
    result = segmenter(np.zeros((1080, 1440, 3), np.uint8))
    result = replace(result, source=replace(result.source, pixel_aspect=Fraction(4, 3)))
    assert shown(result)[0].size == (960, 540)
    assert result.plot().size == (1440, 1080)


def test_detections_are_the_instruments_in_order(segmenter, supervision):
    result = segmenter(RGB)
    detections = result.to_supervision()
    assert len(detections) == len(result.instruments) > 1
    assert detections.tracker_id is None
    names = [*segmenter.instrument_names, "unknown"]
    for row, each in zip(detections, result.instruments, strict=True):
        xyxy, mask, confidence, class_id, _, data = row
        assert tuple(xyxy) == each.xyxy and np.array_equal(mask, each.mask)
        assert confidence == pytest.approx(each.confidence)
        assert data["class_name"] == names[class_id] == each.name
        assert (data["name_confidence"], *data["tip"]) == (each.name_confidence, *each.tip)
    assert np.abs(supervision.mask_to_xyxy(detections.mask) - detections.xyxy).max() <= 1


def test_its_annotators_follow_a_stream_through_an_empty_frame(segmenter, supervision):
    annotators = [
        getattr(supervision, f"{kind}Annotator")() for kind in ("Box", "Mask", "Label", "Trace")
    ]
    frames = [np.zeros_like(RGB), RGB, RGB]
    counts = []
    for result in segmenter.stream(frames, smooth=False):
        detections = result.to_supervision()
        assert detections.tracker_id.tolist() == [each.track for each in result.instruments]
        scene = result.frame.copy()
        for annotator in annotators:
            scene = annotator.annotate(scene, detections)
        assert np.array_equal(scene, result.frame) == (not result.instruments)
        counts.append(len(detections))
    assert counts[0] == 0 and counts[-1] > 0


def test_the_extras_are_imported_only_on_use_and_a_missing_one_is_one_line():
    ended = subprocess.run([sys.executable, "-c", WITHOUT_EXTRAS], capture_output=True, text=True)
    assert ended.returncode == 0, ended.stderr
    first, second = ended.stdout.splitlines()
    assert 'pip install ".[supervision]"' in first and 'pip install ".[pandas]"' in second
