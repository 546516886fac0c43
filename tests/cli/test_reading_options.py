import json

import numpy as np
import PIL.Image
import pytest

from robustsurg_deploy import read_masks
from robustsurg_deploy.outputs.fingerprint import fingerprint
from robustsurg_deploy.outputs.places import Place
from tests.helpers.clips import numbered, quadrants, write_clip


@pytest.fixture
def parts(tmp_path):
    (tmp_path / "case").mkdir()
    return [write_clip(tmp_path / f"case/part{n}.mp4", numbered(2)) for n in (1, 2, 10)]


def summary_in(folder):
    return json.loads((folder / "summary.json").read_text())


def test_a_folder_of_frames_gets_a_warning_only_where_its_times_matter(cli, tmp_path):
    (frames := tmp_path / "frames").mkdir()
    for number, picture in enumerate(numbered(2)):
        PIL.Image.fromarray(picture).save(frames / f"{number}.png")
    assert "--frame-rate" not in cli("segment", frames, "--masks", tmp_path / "masks").stderr
    assert "--frame-rate" in cli("segment", frames, "--report", tmp_path / "a").stderr
    assert "--frame-rate" in summary_in(tmp_path / "a")["warnings"][0]
    cli("segment", frames, "--report", tmp_path / "b", "--frame-rate", "1/5")
    summary = summary_in(tmp_path / "b")
    assert summary["end"] == 10 and "--frame-rate" not in str(summary["warnings"])


def test_a_folders_parts_make_one_recording_and_all_are_in_its_record(cli, parts, tmp_path):
    masks = tmp_path / "masks.mkv"
    cli("segment", parts[0].parent, "--join", "--masks", masks, "--report", tmp_path / "report")
    assert [each.time for each in read_masks(masks)] == pytest.approx(np.arange(6) / 25)
    assert summary_in(tmp_path / "report")["frames"] == 6
    assert Place(masks).record().provenance.input == fingerprint(parts)


def test_no_part_can_be_an_output_and_no_archive_is_joined(refusal, parts, tmp_path):
    assert "is the input" in refusal("segment", *parts, "--join", "-o", parts[2], "--overwrite")
    write_clip(tmp_path / "another_patient.mp4", numbered(2))
    assert "several folders" in refusal("segment", tmp_path, "--join", "-o", tmp_path / "a.mp4")


def test_an_archive_takes_one_eye_and_counts_that_as_a_setting(cli, tmp_path):
    clips = [write_clip(tmp_path / f"{n}.mp4", [np.hstack([quadrants()] * 2)]) for n in (1, 2)]
    cli("segment", *clips, "--stereo", "side-by-side", "--masks", tmp_path / "masks")
    shapes = [np.array(PIL.Image.open(path)).shape for path in tmp_path.glob("masks/*/*.png")]
    assert shapes == [(96, 128)] * 2
    assert "--overwrite" in cli("segment", *clips, "--masks", tmp_path / "masks", status=1).stdout


@pytest.mark.parametrize("rate", ["0", "fast", "1/0", "1e9", "600"])
def test_a_wrong_rate_is_one_line(refusal, rate):
    assert "frame rate" in refusal("segment", "frames", "--frame-rate", rate, status=2)
