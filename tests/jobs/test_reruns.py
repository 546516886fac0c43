"""What an archive takes for a recording, and what a rerun skips, redoes and refuses."""

import os
import shutil
import signal
from pathlib import Path

import PIL.Image
import pytest

from tests.helpers.clips import numbered
from tests.helpers.outputs import before_frame, contents, rows, small_clip, statuses

pytestmark = pytest.mark.usefixtures("stand_in")
ALL = "segment", "archive", "-o", "ov", "--masks", "masks", "--report", "rep"


def only(pattern):
    (path,) = Path().glob(pattern)
    return path


@pytest.fixture
def finished(cli, stand_in):
    small_clip("archive/op.mp4")
    cli(*ALL)
    return contents("ov", "masks", "rep")


@pytest.mark.parametrize("folder", [("--report", "rep"), ("--masks", "masks"), ("-o", "ov")])
@pytest.mark.parametrize("other", [("--end", "0.05"), ("--model", "other.onnx")])
def test_other_settings_are_refused_whichever_outputs_are_named(cli, finished, folder, other):
    assert "--overwrite" in cli("segment", "archive", *folder, *other, status=1).stdout
    assert contents("ov", "masks", "rep") == finished


def test_one_output_that_was_overwritten_is_not_skipped_as_whole(cli, finished):
    cli("segment", "archive", "--report", "rep", "--end", "0.05", "--overwrite")
    assert "report: was finished with another" in cli(*ALL, status=1).stdout


def test_a_further_output_is_added_and_the_others_stay(cli, finished):
    before = only("ov/*.mp4").stat().st_mtime_ns
    cli("segment", "archive", "-o", "ov", "--masks", "videos.mkv")
    assert only("videos/op-*_masks.mkv") and only("ov/*.mp4").stat().st_mtime_ns == before


@pytest.mark.parametrize(
    "file", ["ov/*.mp4", "masks/*/000001.png", "rep/*/frames.csv", "ov/.op*.json", "rep/*/.report*"]
)
def test_an_emptied_file_or_record_is_redone(cli, finished, file):
    only(file).write_bytes(b"")
    cli(*ALL)
    assert statuses("ov") == ["done"] and contents("ov", "masks", "rep") == finished


def test_an_edited_file_is_redone_and_the_edit_is_kept(cli, finished):
    mask = only("masks/*/000001.png")
    edited = finished[mask][::-1]
    mask.write_bytes(edited)
    os.utime(mask, (0, 0))
    assert "kept as" in cli(*ALL).stdout
    assert mask.read_bytes() == finished[mask]
    assert only("masks/*/000001.png.changed-*").read_bytes() == edited


def test_outputs_that_were_copied_are_still_finished(cli, finished):
    shutil.copytree("masks", "copy", copy_function=shutil.copy)
    cli("segment", "archive", "--masks", "copy")
    assert statuses("copy") == ["skipped"]


def test_files_without_a_record_are_not_replaced(cli, refusal, finished):
    only("ov/.op*.json").unlink()
    assert "without a record" in cli(*ALL, status=1).stdout
    Path("rep/summary.csv").write_text("my own table")
    assert "already exists" in refusal("segment", "archive", "--report", "rep")


def test_every_picture_in_a_folder_of_frames_counts(cli):
    Path("frames").mkdir()
    pictures = numbered(4, 48, 64)

    def put(name, picture):
        PIL.Image.fromarray(picture).save(f"frames/{name}.bmp")
        for path in f"frames/{name}.bmp", "frames":
            os.utime(path, (0, 0))

    for number in range(3):
        put(number, pictures[number])
    command = "segment", "frames", small_clip("op.mp4"), "--masks", "out"
    cli(*command)
    put(1, pictures[3])
    cli(*command)
    assert statuses("out") == ["done", "skipped"]
    cli(*command)
    assert statuses("out") == ["skipped", "skipped"]


def test_an_archive_is_its_own_output_folder_whatever_its_files_are_called(cli):
    names = "case-20240131/a.mp4", "finished/b.mp4", "partial/c.mp4", "d-20240131_overlay.mp4"
    for name in names:
        small_clip(f"archive/{name}", 1)
    command = "segment", "archive", "-o", "archive", "--masks", "archive", "--report", "archive"
    cli(*command)
    assert statuses("archive") == ["done"] * 4
    cli(*command)
    assert statuses("archive") == ["skipped"] * 4
    cli("segment", "archive", "-o", "elsewhere")
    assert statuses("elsewhere") == ["done"] * 4 + ["left out"] * 4


def test_a_single_runs_overlay_in_an_archive_is_listed_and_not_segmented(cli):
    cli("segment", small_clip("archive/op.mp4"), "-o", "archive/painted.mp4")
    cli("segment", "archive", "-o", "archive")
    assert [(row["input"], row["status"]) for row in rows("archive")] == [
        ("op.mp4", "done"),
        ("painted.mp4", "left out"),
    ]


def test_each_folder_is_visited_once(cli):
    small_clip("archive/day/op.mp4")
    for name in "up", "again":
        Path("archive/day", name).symlink_to("..")
        Path("archive", name).symlink_to("..")
    Path("archive/alias").symlink_to("day")
    cli("segment", "archive", "-o", "out")
    assert statuses("out") == ["done"]


def test_a_folder_that_cannot_be_read_is_listed(cli, monkeypatch):
    small_clip("archive/op.mp4")
    small_clip("archive/locked/op.mp4")

    def scandir(path, original=os.scandir):
        if str(path).endswith("locked"):
            raise PermissionError(13, "Permission denied", path)
        return original(path)

    monkeypatch.setattr(os, "scandir", scandir)
    assert "locked" in cli("segment", "archive", "-o", "out").stdout
    assert statuses("out") == ["done", "left out"]


def test_the_layout_does_not_depend_on_how_many_videos_a_folder_holds(cli):
    small_clip("archive/a.mp4")
    cli("segment", "archive", "--masks", "masks.mkv")
    small_clip("archive/b.mp4")
    cli("segment", "archive", "--masks", "masks.mkv")
    assert statuses("masks") == ["skipped", "done"]


def test_no_output_names_a_folder_and_the_index_has_the_paths(cli, tmp_path):
    clip = small_clip("archive/Doe_Jane/op.mp4")
    clip.rename(clip.with_name(os.fsdecode(b"M\xfcller.mp4")))
    Path("archive/Doe_Jane/1.png").touch()
    Path("Doe_John").mkdir()
    inputs = "archive", "Doe_John", "Doe_Jim/absent.mp4"
    ended = cli("segment", *inputs, "-o", "out", "--report", "out", "--index", "i.csv", status=1)
    for path in Path("out").rglob("*"):
        assert "Doe_J" not in str(path) + (str(path.read_bytes()) if path.is_file() else "")
    row, *_ = rows("out")
    assert row["input"] == "Müller.mp4" and Path("out", f"{row['name']}_overlay.mp4").exists()
    assert f"<h1>{row['tag']}" in Path("out", row["name"], "report.html").read_text("utf-8")
    full_path = str(tmp_path / "archive/Doe_Jane/Müller.mp4")
    assert rows(".", "i.csv")[0] == row | {"input": full_path} and full_path in ended.stdout


def test_the_summary_grows_by_a_row_and_an_interrupted_one_is_partial(cli):
    small_clip("archive/a.mp4", 1)
    small_clip("archive/b.mp4", 4)
    command = "segment", "archive", "--report", "out", "--overwrite"
    seen = []
    with before_frame(2, lambda: seen.append(Path("out/summary.csv").stat().st_ino)):
        cli(*command)
    assert seen == [Path("out/summary.csv").stat().st_ino]
    with before_frame(2, lambda: signal.raise_signal(signal.SIGTERM)):
        cli(*command, status=130)
    assert len(rows("out")) == 2 and len(rows("out", "summary.partial.csv")) == 1
    assert "interrupted" in Path("out/summary.partial.csv.PARTIAL.txt").read_text()


def test_a_second_run_into_an_archives_folder_is_refused(cli):
    small_clip("archive/a.mp4")
    said = []
    with before_frame(1, lambda: said.append(cli(*ALL, status=1).stderr)):
        cli(*ALL)
    assert "another run is writing it" in said[0] and statuses("ov") == ["done"]
