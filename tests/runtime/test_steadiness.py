"""Framing and smoothing."""

import cv2
import numpy as np
import pytest

from robustsurg_deploy.runtime.smoothing import Smoother
from robustsurg_deploy.scope.finding import find_scope
from robustsurg_deploy.scope.following import SteadyFraming
from robustsurg_deploy.scope.geometry import Box
from robustsurg_deploy.video.phantom import Phantom


def framed(top, left, bottom, right, black=0):
    frame = np.full((480, 854, 3), black, np.uint8)
    frame[top:bottom, left:right] = (150, 60, 50)
    return frame


@pytest.mark.parametrize("black", [0, 16])
def test_the_picture_is_found_despite_a_caption_in_the_border(black):
    frame = framed(43, 151, 440, 702, black)
    cv2.putText(frame, "12:31", (10, 30), cv2.FONT_HERSHEY_SIMPLEX, 0.6, (255, 255, 255), 1)
    assert find_scope(frame).box == (43, 151, 440, 702)


def test_a_dark_frame_is_taken_whole():
    assert find_scope(framed(200, 400, 240, 440)).box == Box(0, 0, 480, 854)


def test_framing_ignores_jitter_and_dark_spells_but_follows_a_real_change():
    framing = SteadyFraming(patience=5)
    box = framing.update(framed(0, 150, 480, 700))
    for left in [145, 155, 400, 400, 400, 150, 400, 400]:
        assert framing.update(framed(0, left, 480, 700)) == box
    assert framing.update(framed(0, 50, 480, 700)).left <= 50
    boxes = [framing.update(framed(0, 300, 480, 700)) for _ in range(5)]
    assert boxes[3].left <= 50 and boxes[4].left > 290


def test_borders_do_not_change_the_mask_and_are_background(segmenter, real_data):
    frame = next(segmenter.stream(real_data / "videos/video52_00160.mp4")).frame
    padded = segmenter(np.pad(frame, [(60, 60), (200, 200), (0, 0)])).mask
    assert (padded[60:-60, 200:-200] == segmenter(frame).mask).mean() > 0.96
    assert not padded[:, :190].any() and not padded[:50].any()


def logits_for(mask, lead):
    return lead * np.eye(7, dtype=np.float32)[mask[2::4, 2::4]].transpose(2, 0, 1)


def test_a_one_frame_flicker_is_held_but_a_cut_is_followed_at_once():
    picture, mask = Phantom(size=(192, 256)).draw(0)
    smooth, wrong = Smoother(), (mask + 1) % 7
    smooth(picture, logits_for(mask, 3), 0)
    assert np.array_equal(smooth(picture, logits_for(wrong, 3), 0.04).argmax(0), mask[2::4, 2::4])
    assert np.array_equal(smooth(255 - picture, logits_for(wrong, 3), 0.08), logits_for(wrong, 3))
    assert np.array_equal(smooth(255 - picture, logits_for(mask, 3), 5), logits_for(mask, 3))


def test_a_fast_instrument_leaves_no_trail():
    scene, smooth = Phantom(size=(192, 256)).draw(0)[0], Smoother()
    for step in range(6):
        picture, mask = scene.copy(), np.ones((192, 256), np.uint8)
        bar = np.s_[:, 64 + 20 * step : 80 + 20 * step]
        picture[bar], mask[bar] = (60, 110, 120), 5
        found = smooth(picture, logits_for(mask, 5), step / 25).argmax(0) == 5
        truth = mask[2::4, 2::4] == 5
        assert (found & truth).sum() / (found | truth).sum() > 0.9
