from fractions import Fraction

import cv2
import numpy as np
import PIL.Image
import pytest

from robustsurg_deploy.support.errors import SettingError
from robustsurg_deploy.video.frame import YuvFrame
from robustsurg_deploy.video.reading.options import Reading
from robustsurg_deploy.video.reading.sources import open_source
from robustsurg_deploy.video.span import Span
from tests.helpers.clips import COLOURS, quadrant_colours, quadrants, write_clip

LEFT = quadrants()
RIGHT = 255 - LEFT
FAST = {"preset": "ultrafast"}


def tagged(path, picture, mode, **options):
    def tag(stream):
        stream.metadata["stereo_mode"] = mode

    return write_clip(path, [picture] * 2, configure=tag, options=FAST, **options)


def last_frame(path, span=None, stereo="auto"):
    source = open_source(path, span, reading=Reading(stereo=stereo))
    *_, frame = source.frames()
    return frame, source.omissions.notes


def colour_error(pixels):
    return np.abs(quadrant_colours(pixels) - COLOURS).max()


def scene(seed=0):
    coarse = np.random.default_rng(seed).integers(0, 255, (12, 18, 3), np.uint8)
    return cv2.resize(coarse, (216, 144), interpolation=cv2.INTER_CUBIC)


@pytest.mark.parametrize(
    ("mode", "pair"),
    [
        ("left_right", np.hstack([LEFT, RIGHT])),
        ("right_left", np.hstack([RIGHT, LEFT])),
        ("top_bottom", np.vstack([LEFT, RIGHT])),
        ("bottom_top", np.vstack([RIGHT, LEFT])),
        ("mono", LEFT),
    ],
)
def test_a_tagged_pair_gives_its_left_eye(tmp_path, mode, pair):
    frame, notes = last_frame(tagged(tmp_path / "a.mkv", pair, mode))
    assert frame.size == (96, 128) and frame.pixel_aspect == 1
    assert colour_error(frame.pixels) <= 5 and not notes


def test_alternating_lines_are_taken_apart(tmp_path):
    pair = LEFT.copy()
    pair[1::2] = RIGHT[1::2]
    path = tagged(tmp_path / "a.mkv", pair, "row_interleaved_lr", pix_fmt="yuv422p")
    frame, _ = last_frame(path)
    assert frame.size == (96, 128) and frame.pixel_aspect == 1
    assert colour_error(frame.pixels) <= 5


@pytest.mark.parametrize(
    ("packing", "pair"),
    [
        (3, np.hstack([LEFT, RIGHT])[:, ::2]),
        (4, np.vstack([LEFT, RIGHT])[::2]),
    ],
)
def test_a_squeezed_pair_that_only_key_frames_tag_keeps_its_shape(tmp_path, packing, pair):
    options = {"x264-params": f"frame-packing={packing}"}
    path = write_clip(tmp_path / "a.mp4", [pair.copy()] * 6, options=options)
    frame, _ = last_frame(path, Span(0.16))
    assert frame.size == (96, 128) and frame.pixel_aspect == 1
    assert colour_error(frame.pixels) <= 5


@pytest.mark.parametrize("squeeze", [1, 2])
def test_a_large_pair_stays_in_its_planes(tmp_path, squeeze):
    left = quadrants(720, 960)
    pair = np.hstack([255 - left, left])[:, ::squeeze].copy()
    frame, _ = last_frame(tagged(tmp_path / "a.mkv", pair, "right_left"))
    assert isinstance(frame, YuvFrame) and frame.size == frame.pixels.shape[:2] == (720, 960)
    assert colour_error(frame.pixels) <= 5 and colour_error(frame.preview) <= 5


def test_a_squeeze_that_the_pixel_aspect_states_is_undone_once(tmp_path):
    def widen(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(2)

    pair = np.hstack([LEFT, RIGHT])[:, ::2].copy()
    path = write_clip(tmp_path / "a.mp4", [pair], configure=widen)
    frame, _ = last_frame(path, stereo="side-by-side")
    assert frame.size == (96, 128) and frame.pixel_aspect == 1


def test_the_users_word_beats_the_tag(tmp_path):
    path = tagged(tmp_path / "a.mkv", np.vstack([LEFT, RIGHT]), "left_right")
    assert last_frame(path, stereo="off")[0].size == (192, 128)
    assert colour_error(last_frame(path, stereo="top-bottom")[0].pixels) <= 5


def test_eyes_that_cannot_be_taken_apart_get_a_warning(tmp_path):
    _, (note,) = last_frame(tagged(tmp_path / "a.mkv", LEFT, "checkerboard_lr"))
    assert "two eyes" in note


@pytest.mark.parametrize(
    ("name", "stack"), [("side-by-side", np.hstack), ("top-bottom", np.vstack)]
)
def test_an_untagged_pair_gets_a_warning_that_names_the_option(tmp_path, name, stack):
    left, right = scene()[:, :200], scene()[:, 16:]
    PIL.Image.fromarray(stack([left, right])).save(tmp_path / "a.png")
    video = write_clip(tmp_path / "a.mp4", [stack([left, right])] * 2, options=FAST)
    for path in tmp_path / "a.png", video:
        assert f"--stereo {name}" in last_frame(path)[1][0]
        frame, notes = last_frame(path, stereo=name)
        assert np.abs(frame.pixels.astype(int) - left).mean() < 5 and not notes


@pytest.mark.parametrize(
    "picture", [scene(), np.hstack([scene(), scene(1)]), LEFT * 0, scene()[:1].repeat(144, 0)]
)
def test_an_ordinary_picture_gets_no_warning(tmp_path, picture):
    PIL.Image.fromarray(picture).save(tmp_path / "a.png")
    assert last_frame(tmp_path / "a.png")[1] == []


def test_an_unknown_mode_is_refused_with_the_choices():
    with pytest.raises(SettingError, match="side-by-side, top-bottom"):
        Reading(stereo="3d")
