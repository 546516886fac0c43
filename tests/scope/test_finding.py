"""The scope's picture, whatever a recorder draws around it."""

import cv2
import numpy as np
import pytest

from robustsurg_deploy.scope.finding import find_scope
from robustsurg_deploy.scope.following import SteadyFraming
from robustsurg_deploy.scope.geometry import Box
from robustsurg_deploy.scope.inputs import model_input
from robustsurg_deploy.support.pictures import read_image
from robustsurg_deploy.video.phantom import Phantom

TISSUE = np.ascontiguousarray(cv2.resize(Phantom().draw(0)[0][90:390, 230:630], (560, 540)))
BORDERS = {
    "black": (0, 0, 0),
    "grey": (70, 70, 70),
    "light": (200, 200, 200),
    "blue": (10, 30, 140),
}


def write_text(frame):
    for row in range(5):
        cv2.putText(frame, "DOE, J 1961-02", (4, 30 + 34 * row), 0, 0.75, (255, 255, 255), 2)
    cv2.putText(frame, "CO2 12 mmHg", (715, 520), 0, 0.9, (80, 255, 80), 3)


def add_inset(frame):
    frame[20:160, 775:950] = cv2.resize(TISSUE, (175, 140))


def add_touching_inset(frame):
    frame[:150, 760:] = cv2.resize(TISSUE, (200, 150))


def recorded(border, is_round, decorate):
    """A 960x540 frame, and where its picture is."""
    inside = np.zeros((540, 960), np.uint8)
    cv2.circle(inside, (480, 270), 280 if is_round else 999, (1,), -1)
    inside[:, :200] = inside[:, 760:] = 0
    frame = np.full((540, 960, 3), BORDERS[border], np.uint8)
    decorate(frame)
    frame[inside > 0] = TISSUE[inside[:, 200:760] > 0]
    jpeg = cv2.imencode(".jpg", frame, [cv2.IMWRITE_JPEG_QUALITY, 85])[1]
    return cv2.imdecode(jpeg, cv2.IMREAD_COLOR), inside


@pytest.mark.parametrize("border", BORDERS)
@pytest.mark.parametrize("is_round", [False, True])
@pytest.mark.parametrize("decorate", [len, write_text, add_inset, add_touching_inset])
def test_only_the_picture_is_seen_and_given_classes(segmenter, border, is_round, decorate):
    frame, inside = recorded(border, is_round, decorate)
    result = segmenter(frame)
    assert np.abs(np.subtract(result.box, (0, 200, 540, 760))).max() <= 12
    beyond = cv2.dilate(inside, np.ones((31, 31), np.uint8)) == 0
    assert not result.mask[beyond].any()
    framing = SteadyFraming()
    framing.update(frame)
    seen = model_input(frame, framing.scope, result.box.size)
    assert seen[result.box.crop(beyond)].max(initial=0) < 24


def test_a_bright_inset_inside_the_box_is_hidden():
    def in_the_corner(frame):
        frame[:70, 660:800] = 220

    frame, _ = recorded("black", True, in_the_corner)
    scope = find_scope(frame)
    assert abs(scope.box.right - 760) <= 8
    assert not model_input(frame, scope, scope.box.size)[:30, -30:].any()


@pytest.mark.parametrize("change", ["none", "smoke", "glare", "shaft"])
def test_a_picture_that_fills_the_frame_is_not_cut(change):
    frame = TISSUE.copy()
    if change == "smoke":
        frame = cv2.addWeighted(frame, 0.15, frame, 0, 150)
    elif change == "glare":
        frame[:130] = 255
    elif change == "shaft":
        cv2.line(frame, (60, -20), (130, 560), (0, 0, 0), 40)
    assert find_scope(frame).box == Box.whole(frame)


def test_no_real_picture_is_cut(real_data):
    for path in [
        *real_data.glob("sages/val/**/*.jpg"),
        *sorted(real_data.glob("glenda/**/*.jpg"))[::8],
    ]:
        frame = read_image(path)
        scope, kept = find_scope(frame), np.zeros(frame.shape[:2], np.uint8)
        scope.box.crop(kept)[:] = scope.cleared(np.ones(scope.box.size, np.uint8))
        is_tissue = frame[..., 0] > np.maximum(frame[..., 2] + 10.0, 50)
        assert (is_tissue & (kept == 0)).mean() < 0.005, path.name
