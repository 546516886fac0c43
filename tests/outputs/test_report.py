import csv
import hashlib
import json
import re
from dataclasses import replace

import numpy as np
import onnx
import pytest

from robustsurg_deploy.analysis.areas import shares_and_confidence
from robustsurg_deploy.analysis.key_frames import MAX_KEY_FRAMES, KeyFrameChoice
from robustsurg_deploy.analysis.timeline import MAX_COLUMNS, Timeline
from robustsurg_deploy.scope.geometry import Box
from robustsurg_deploy.support.files import as_cell
from robustsurg_deploy.video.phantom import Phantom
from tests.helpers.clips import write_clip
from tests.helpers.results import result_with
from tests.helpers.sightings import recording


def test_shares_are_of_the_picture_not_of_its_black_corners():
    mask = np.uint8([[0, 0, 0, 0, 0, 1, 1, 1]] * 2)
    pixels = np.full((2, 8, 3), 200, np.uint8)
    pixels[:, :4] = 0
    result = result_with(pixels, mask, np.zeros((2, 1, 3)), Box(0, 2, 2, 8))
    shares, confidence = shares_and_confidence(result)
    assert (shares.tolist(), confidence) == ([0.25, 0.75], 0.5)


def test_a_long_timeline_stays_small_and_true():
    timeline = Timeline(classes=2)
    key_frames = KeyFrameChoice()
    (frame,) = recording([], seconds=1, rate=1)
    for time in range(100, 20_100):
        shares = (1, 0) if time < 15_100 else (0, 1)
        timeline.add(replace(frame, time=time, end=time + 1, shares=shares), is_usable=True)
        key_frames.offer(time, 0.9 if time == 877 else 0.5, time)
    times, shares, _ = timeline.columns()
    assert MAX_COLUMNS / 2 <= len(times) <= MAX_COLUMNS and (times[0], timeline.end) == (
        100,
        20_100,
    )
    assert shares[times < 15_000, 0].min() == shares[times > 15_100, 1].min() == 1
    assert (timeline.frames, timeline.mean_shares()) == (20_000, [0.75, 0.25])
    assert 6 <= len(key_frames.chosen) <= MAX_KEY_FRAMES and key_frames.chosen[0].content == 877


def test_a_report_of_part_of_a_video_with_hostile_names(cli, phantom_models, tmp_path):
    model = onnx.load(phantom_models["fp32"])
    entry = model.metadata_props[0]
    entry.value = entry.value.replace('"liver"', '"=1+<script>"')
    onnx.save(model, tmp_path / "model.onnx")
    frames = [Phantom(size=(120, 214)).draw(0)[0]] * 20 + [np.zeros((120, 214, 3), np.uint8)] * 20
    source = write_clip(tmp_path / "<b>&.mp4", frames)
    part = "--start", "0:00.4", "--end", "1.2", "--fps", "5"
    cli("segment", source, "--report", tmp_path / "r", "--model", tmp_path / "model.onnx", *part)

    rows = list(csv.DictReader((tmp_path / "r/frames.csv").read_text().splitlines()))
    assert [(row["index"], row["time"], row["familiar"]) for row in rows] == [
        ("10", "0.4000", "True"),
        ("15", "0.6000", "True"),
        ("20", "0.8000", "False"),
        ("25", "1.0000", "False"),
    ]
    assert sum(map(float, list(rows[0].values())[2:-4])) == pytest.approx(1, abs=1e-3)
    assert float(rows[0]["'=1+<script>"]) > 0.1
    summary = json.loads((tmp_path / "r/summary.json").read_text())
    assert summary["model"]["sha256"] == hashlib.sha256(model.SerializeToString()).hexdigest()
    assert (summary["settings"]["span"]["fps"], summary["unfamiliar_frames"]) == (5, 2)
    page = (tmp_path / "r/report.html").read_text()
    assert page.count("<script") == 1 and "<b>" not in page and "&lt;b&gt;" not in page
    assert all(link.startswith("data:") for link in re.findall(r'(?:src|href)="([^"]*)', page))
    key_times = re.findall(r">([\d:.]+), confidence", page)
    assert key_times and set(key_times) <= {"0:00.4", "0:00.6"}


def test_only_formulas_are_escaped_in_cells():
    assert [as_cell(v) for v in ("@a", " =a", "a=b", -1)] == ["'@a", "' =a", "a=b", -1]
