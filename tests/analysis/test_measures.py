"""The measures, against the phantom's true paths."""

import csv
import functools
import itertools
import json

import cv2
import numpy as np
import pytest

from robustsurg_deploy.analysis.first_pass import Observer
from robustsurg_deploy.analysis.motion import measure_path
from robustsurg_deploy.video.phantom import CLASSES, Phantom
from tests.helpers.clips import write_clip
from tests.helpers.oracle import Oracle
from tests.helpers.sightings import findings_of

SECONDS = 4
INSTRUMENTS = [CLASSES.index("grasper"), CLASSES.index("hook")]


def summary_of(frames, rate, has_heads=False):
    """Each frame is an image and its mask, and with `has_heads` also its shafts."""
    follow = Oracle(has_heads)
    observe = Observer(INSTRUMENTS)
    observations = [
        observe(follow(*frame, time=index / rate, period=1 / rate))
        for index, frame in enumerate(frames)
    ]
    return findings_of(observations, (), follow.description).summary, observations[0].width


@functools.cache
def measured(rate, height, has_heads):
    phantom = Phantom(size=(height, height * 16 // 9))
    times = np.arange(SECONDS * rate) / rate
    frames = ((*phantom.draw(time), list(phantom.instruments(time).values())) for time in times)
    summary, width = summary_of(frames, rate, has_heads=has_heads)
    return summary, phantom, width


@pytest.mark.parametrize("has_heads", [True, False])
@pytest.mark.parametrize("kind", ["grasper", "hook"])
def test_the_path_is_the_true_one_over_the_tissue(kind, has_heads):
    summary, phantom, width = measured(25, 270, has_heads)
    length = 0
    for before, now in itertools.pairwise(np.arange(SECONDS * 25) / 25):
        _, tip_before = phantom.instruments(before)[kind]
        _, tip_now = phantom.instruments(now)[kind]
        on_tissue = cv2.invertAffineTransform(phantom.view(before)) @ [*tip_before, 1]
        length += np.linalg.norm(tip_now - phantom.view(now) @ [*on_tissue, 1]) / width
    measures = summary["instruments"][kind]
    assert measures["path_length"] == pytest.approx(length, rel=0.12)
    assert measures["mean_speed"] == pytest.approx(length / SECONDS, rel=0.12)
    assert (measures["seconds_in_view"], measures["entries"]) == (SECONDS, 1)
    assert summary["seconds_with_two_instruments"] == SECONDS
    assert np.sum(summary["tip_maps"][kind]) == pytest.approx(SECONDS, abs=0.1)


@pytest.mark.parametrize("has_heads", [True, False])
def test_measures_barely_change_with_the_rate_and_the_size(has_heads):
    first = dict(measured(25, 270, has_heads)[0]["instruments"]["hook"])
    second = dict(measured(10, 540, has_heads)[0]["instruments"]["hook"])
    one_sample = 0.025
    assert second.pop("idle_share") == pytest.approx(first.pop("idle_share"), abs=1.2 * one_sample)
    assert second == pytest.approx(first, rel=0.07, abs=0.02)


def test_an_instrument_that_lies_still_under_a_moving_camera_is_idle():
    image, mask = (each[120:-120, 200:-200] for each in Phantom(size=(480, 854)).draw(0))
    views = (np.s_[20:220, left : left + 340] for left in range(50, 110, 2))
    measures, _ = summary_of(((image[v].copy(), mask[v]) for v in views), 25)
    assert measures["instruments"]["hook"]["path_length"] < 0.15 * 58 / 340  # it moves 58 pixels
    assert measures["instruments"]["hook"]["idle_share"] > 0.6


def test_a_halting_movement_is_less_smooth_than_a_clean_one():
    times = np.linspace(0, 3, 76)

    def smoothness(pauses):
        distance = times - np.sin(2 * np.pi * pauses * times / 3) * 3 / (2 * np.pi * pauses)
        return measure_path(times, np.stack([distance / 10, 0 * times], axis=1)).measures()[
            "smoothness"
        ]

    assert smoothness(1) == pytest.approx(-1.4, abs=0.1) and smoothness(3) < -2


def test_the_tables_agree_with_the_stream_and_reach_an_archives_summary(cli, segmenter, tmp_path):
    (tmp_path / "in").mkdir()
    clip = write_clip(
        tmp_path / "in/a.mp4", [Phantom(size=(240, 426)).draw(n / 25)[0] for n in range(10)]
    )
    cli("segment", tmp_path / "in", "--report", tmp_path / "out")
    (folder,) = (tmp_path / "out").glob("a-*")

    def table(path):
        return list(csv.DictReader(path.read_text().splitlines()))

    streamed = [
        (result.index, each) for result in segmenter.stream(clip) for each in result.instruments
    ]
    rows, lines = table(folder / "instruments.csv"), (folder / "tracks.txt").read_text().split()
    assert len(streamed) >= 20
    for (index, each), row, line in zip(streamed, rows, lines, strict=True):
        top, left, bottom, right = each.box
        assert (row["index"], row["name"], row["tip_x"]) == (
            str(index),
            each.name,
            f"{each.tip[0]:.1f}",
        )
        expected = [index + 1, each.track, left + 1, top + 1, right - left, bottom - top]
        assert line.split(",")[:6] == list(map(str, expected)) and line.endswith(",-1,-1,-1")
    assert [row["event"] for row in table(folder / "events.csv")] == ["enters"] * 2 + ["leaves"] * 2
    summary = json.loads((folder / "summary.json").read_text())
    (row,) = table(tmp_path / "out/summary.csv")
    assert (
        float(row["seconds_with_two_instruments"]) == summary["seconds_with_two_instruments"] == 0.4
    )
