"""What the page and the app say of a recording."""

import itertools
import re
from dataclasses import replace
from unittest import mock

from robustsurg_deploy.analysis.charts import (
    LABEL_HEIGHT,
    instruments_html,
    key_frame_html,
    timeline_html,
)
from robustsurg_deploy.analysis.key_frames import KeyFrame, Outline
from robustsurg_deploy.analysis.page import Report
from robustsurg_deploy.drawing.overlay import OverlayStyle
from tests.helpers.sightings import DESCRIPTION, LEFT, Seen, findings_of, recording

THREE = [
    Seen(1, "grasper", 0, 2),
    Seen(2, "grasper", 0, 2, LEFT, (400, 300)),
    Seen(3, "grasper", 0, 2, (999, 599), (700, 400)),
]


def test_tracks_of_one_kind_are_told_apart_by_where_they_come_in():
    html = instruments_html(findings_of(recording(THREE, 2, rate=5)))
    assert re.findall(r"</button></td><td>([a-z ]+)<", html) == ["right", "left", "lower right"]


def test_names_on_a_key_frame_do_not_cover_each_other():
    tracks = findings_of(recording(THREE, 2, rate=5)).tracks
    outlines = [Outline(number, (50, 50), [[40, 40, 60, 60]]) for number in (1, 2, 3)]
    key = KeyFrame(index=1, time=0.2, confidence=1, size=(100, 100), picture="", outlines=outlines)
    html = key_frame_html(key, tracks, tracks.all, OverlayStyle())
    tops = sorted(map(int, re.findall(r"top:(\d+)%", html)))
    assert len(tops) == 3
    assert all(b - a >= round(100 * LABEL_HEIGHT) for a, b in itertools.pairwise(tops))


def test_what_was_not_seen_is_said_so_with_the_footage_that_could_show_it():
    findings = findings_of(recording([], 4, rate=5, is_familiar=lambda time: time < 1))
    assert "in the 1.0 usable seconds of 4.0" in instruments_html(findings)
    lanes = timeline_html(findings, {index: DESCRIPTION.classes[index] for index in (1, 2)})
    assert re.findall("<small>(.*?)<", lanes) == ["up to 100%", "not seen", "15 of 20 frames"]


def test_the_first_usable_frame_has_its_track_at_a_time_that_was_stored_rounded():
    frames = recording(THREE[:1], 2, rate=30, is_familiar=lambda time: time > 0.05)
    stored = (replace(each, time=round(each.time, 6), end=round(each.end, 6)) for each in frames)
    report = Report(DESCRIPTION, {}, findings_of(stored), [])
    result = mock.Mock(index=2, time=2 / 30, instruments=[mock.Mock(track=1)])
    with mock.patch("robustsurg_deploy.analysis.page.renamed") as renamed:
        report.renamed(result)
    assert renamed.call_args.args[1][1].name == "grasper"
