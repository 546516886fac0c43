import csv
import json

import numpy as np
import PIL.Image
import pytest

from robustsurg_deploy.video.phantom import Phantom


@pytest.fixture
def frames(tmp_path):
    """One frame of surgery, and then two black ones."""
    picture = Phantom().draw(0)[0]
    folder = tmp_path / "frames"
    folder.mkdir()
    for index, each in enumerate([picture, np.zeros_like(picture), np.zeros_like(picture)]):
        PIL.Image.fromarray(each).save(folder / f"{index}.png")
    return folder


def column(path, name):
    return [row[name] for row in csv.DictReader(path.read_text().splitlines())]


def test_views_reach_the_tables_and_other_footage_gets_one_warning(cli, frames, tmp_path):
    report = tmp_path / "report"
    ended = cli("segment", frames, "--frame-rate", 5, "--report", report, "--jsonl", "-")
    views = ["inside", "blank", "blank"]
    assert [json.loads(line)["view"] for line in ended.stdout.splitlines()] == views
    assert column(report / "frames.csv", "view") == views
    assert column(report / "views.csv", "last_index") == ["0", "2"]
    assert ended.stderr.count("--no-views") == 1


def test_no_views_takes_every_frame(cli, frames, tmp_path):
    report = tmp_path / "report"
    ended = cli("segment", frames, "--frame-rate", 5, "--report", report, "--no-views")
    assert column(report / "frames.csv", "view") == [""] * 3 and "--no-views" not in ended.stderr
    assert json.loads((report / "summary.json").read_text())["settings"]["views"] is False
