import base64
import csv
import io
import json
import re
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from pycocotools.coco import COCO

from robustsurg_deploy import Segmenter
from robustsurg_deploy.scope.geometry import Box
from robustsurg_deploy.sharing.panels import find_panels
from robustsurg_deploy.sharing.stills import InsideCheck, Sightings, kept_of
from robustsurg_deploy.sharing.tags import recording_tag
from robustsurg_deploy.support.pictures import read_image
from robustsurg_deploy.video.phantom import Phantom
from tests.helpers.clips import write_clip

SIZE = (180, 320)
NAME = Box(78, 112, 94, 208)  # over the middle of the picture


def named(frame):
    return cv2.putText(frame.copy(), "ROE, Jane", (NAME.left + 2, 91), 0, 0.55, (255, 255, 255))


def is_name_black(picture):
    return NAME.crop(picture)[3:-3, 3:70].max() < 30


@pytest.fixture(scope="module")
def frames():
    return [Phantom(1, SIZE).draw(0.7 * n)[0] for n in range(3)]


@pytest.fixture(scope="module")
def recording(frames, tmp_path_factory):
    return write_clip(tmp_path_factory.mktemp("Roe") / "Roe.mp4", [*map(named, frames)])


def test_a_report_shows_no_name_and_holds_none(cli, recording, tmp_path):
    report = tmp_path / "report"
    overlay = tmp_path / "Roe_overlay.mp4"
    cli("segment", recording, "--report", report, "-o", overlay)
    for name in "report.html", "first_pass.json":
        pictures = re.findall(r"base64,([\w+/=]+)", (report / name).read_text())
        assert pictures
        for each in pictures:
            picture = read_image(io.BytesIO(base64.b64decode(each)))
            assert is_name_black(picture) and picture.mean() > 30
    for path in report.iterdir():
        assert not re.search(r"Roe[._]", path.read_text())
    assert f"<h1>{recording_tag(recording)}</h1>" in (report / "report.html").read_text()


def test_a_title_is_in_the_page_and_not_in_the_record(cli, refusal, stand_in, recording):
    cli("segment", recording, "--report", "r", "--title", "Case <7>")
    assert "<h1>Case &lt;7&gt;</h1>" in Path("r/report.html").read_text()
    records = list(Path().rglob(".*.json"))
    assert records and not any("Case" in each.read_text() for each in records)
    assert "--report" in refusal("segment", recording, "--title", "x", status=2)
    many = recording.parent, "--report", "all", "--title", "x"
    assert "one input" in refusal("segment", *many, status=2)


def test_a_reports_warnings_name_no_file(cli, stand_in, frames):
    Path("case").mkdir()
    Path("case/Roe consent").write_text("yes")
    for number in 1, 2:
        write_clip(Path(f"case/Roe{number}.mp4"), frames)
    cli("segment", "case", "--join", "--frame-rate", 5, "--report", "r")
    warnings = json.loads(Path("r/summary.json").read_text())["warnings"]
    assert any(each.startswith("left out a file: ") for each in warnings)
    assert "Roe" not in str(warnings)


def test_frames_to_label_have_no_name_and_no_outline_where_it_was(cli, recording, tmp_path):
    cli("label", recording, "--frames", 2, "-o", out := tmp_path / "out")
    pictures = list(out.rglob("*.jpg"))
    assert len(pictures) == 2 and all(is_name_black(read_image(each)) for each in pictures)
    document = COCO(out / "annotations/instances_default.json")
    outlined = sum(document.annToMask(each) for each in document.anns.values())
    assert outlined.any() and not NAME.crop(outlined)[3:-3, 3:70].any()


def test_only_frames_from_inside_are_picked(cli, recording, tmp_path, monkeypatch, frames):
    call = Segmenter.__call__

    def first_is_inside(self, rgb):
        nearest = np.argmin([cv2.absdiff(rgb, each).mean() for each in frames])
        return replace(call(self, rgb), view=("inside", "outside", "trocar")[nearest])

    monkeypatch.setattr(Segmenter, "__call__", first_is_inside)
    cli("label", recording, "--frames", 3, "-o", tmp_path / "out")
    rows = csv.DictReader((tmp_path / "out/frames.csv").read_text().splitlines())
    assert [row["index"] for row in rows] == ["0"]
    of_a_model_that_cannot_tell = [replace(Segmenter()(each), view=None) for each in frames]
    assert list(map(InsideCheck(1), of_a_model_that_cannot_tell)) == [True, False, False]


def test_a_place_is_covered_by_what_other_frames_show_there(frames):
    sightings = Sightings(1)
    sightings.look_at(named(frames[0]))

    def is_covered(frame):
        return not NAME.crop(kept_of(frame, sightings.hidden_in(frame)))[3:-3, 3:70].any()

    faint = cv2.addWeighted(named(frames[1]), 0.4, frames[1], 0.6, 0)
    assert is_covered(faint) and not is_covered(frames[1])
    sightings.look_at(named(frames[2]))
    assert is_covered(frames[1])


@pytest.mark.parametrize(
    "inset",
    [Box(10, 380, 130, 620), Box(240, 0, 360, 260), Box(0, 450, 360, 640), Box(90, 150, 200, 300)],
)
def test_a_room_that_is_laid_over_the_picture_is_covered(inset):
    frame = Phantom(2, (360, 640)).draw(0)[0]
    assert find_panels(frame) == []
    room = np.random.default_rng(0).integers(0, 255, (6, 8, 3), np.uint8) // np.uint8([3, 1, 1])
    inset.crop(frame)[:] = cv2.resize(room, inset.size[::-1])
    kept = kept_of(frame, find_panels(frame))
    assert not inset.crop(kept).any() and kept.mean() > 0.25


@pytest.mark.parametrize("size", [(1, 1), (2, 2000), (2000, 1)])
def test_frames_of_odd_sizes_are_cleaned(size):
    frame = np.full((*size, 3), 99, np.uint8)
    sightings = Sightings(1)
    sightings.look_at(frame)
    assert kept_of(frame, sightings.hidden_in(frame)).shape == size
