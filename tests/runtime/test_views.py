import itertools

import cv2
import numpy as np
import pytest

from robustsurg_deploy import Segmenter
from robustsurg_deploy.runtime.views import SteadyView, is_blank
from robustsurg_deploy.video.phantom import Phantom

PHANTOM = Phantom().draw(0)[0]


def steadied(views, rate=25):
    steady = SteadyView()
    return [steady(view, index / rate) for index, view in enumerate(views)]


def runs(views):
    return [(view, len(list(run))) for view, run in itertools.groupby(views)]


@pytest.mark.parametrize("away", ["trocar", "outside", "blank"])
def test_leaving_counts_at_once_and_coming_back_takes_a_moment(away):
    first, middle, last = runs(steadied(["inside"] * 5 + [away] * 25 + ["inside"] * 25))
    assert first == ("inside", 5) and last[0] == "inside"
    assert middle[0] == away and 34 <= middle[1] <= 35


@pytest.mark.parametrize("mistake", ["inside", "trocar"])
def test_a_few_mistaken_frames_in_a_room_stay_outside(mistake):
    assert set(steadied((["outside"] * 5 + [mistake] * 5) * 3)) == {"outside"}


def test_one_odd_frame_costs_little_and_sparse_frames_nothing():
    assert steadied(["inside", "outside"] + ["inside"] * 20).count("outside") <= 5
    sparse = ["inside", "outside", "inside", "blank", "trocar", "inside"]
    assert steadied(sparse, rate=1) == sparse
    assert steadied([None] * 3) == [None] * 3


def test_a_dead_input_is_blank_whatever_its_colour_or_message():
    noise = np.random.default_rng(0).normal(110, 18, PHANTOM.shape).astype(np.uint8)
    message = np.full_like(PHANTOM, (70, 130, 200))
    cv2.putText(message, "NO SIGNAL", (200, 200), cv2.FONT_HERSHEY_SIMPLEX, 2, (255,) * 3, 4)
    assert is_blank(noise) and is_blank(message) and is_blank(np.zeros((1, 1, 3), np.uint8))
    assert not is_blank(PHANTOM) and not is_blank(PHANTOM // 4)


def test_the_demo_is_inside_and_a_drape_is_not(segmenter):
    light = np.linspace(0.3, 1, PHANTOM.shape[1])[None, :, None] * np.ones_like(PHANTOM)
    drape = (light * (40, 160, 120)).astype(np.uint8)
    frames = [Phantom().draw(time)[0] for time in range(6)] + [drape, 0 * drape]
    assert [segmenter(frame).view for frame in frames] == ["inside"] * 6 + ["outside", "blank"]


def test_without_views_every_frame_counts_as_inside():
    result = Segmenter(views=False)(0 * PHANTOM)
    assert result.view is None and result.is_inside


def test_familiarity_does_not_flicker_in_a_trocar(segmenter, real_data):
    results = segmenter.stream(real_data / "clips/video05.mp4", fps=5)
    assert len(runs([result.familiar for result in results])) <= 3
