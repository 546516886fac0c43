"""What is lost or left out is said, and nothing that is passed on names a patient."""

import json
import os
import signal
import subprocess
import sys

import onnx
import PIL.Image
import pytest

from robustsurg_deploy.backends.model_file import ModelFile, describe_model
from robustsurg_deploy.video.writing import writer
from robustsurg_deploy.weights import resolve_model
from tests.helpers.clips import numbered, read_clip, write_clip


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def case(tmp_path):
    (folder := tmp_path / "Case_Name").mkdir()
    return folder


def summary(folder="o"):
    with open(f"{folder}/summary.json") as file:  # noqa: PTH123
        return json.load(file)


def passed_on(ended, folder):
    return ended.output.encode() + b"".join(path.read_bytes() for path in folder.iterdir())


def cut_off(path):
    path.write_bytes(write_clip(path, numbered(20)).read_bytes()[:150_000])
    return path


def test_lost_frames_reach_the_report_and_the_exit_status(cli, case, tmp_path):
    content = bytearray(write_clip(case / "op.mp4", numbered(25), options={"g": "5"}).read_bytes())
    content[100_000:160_000] = bytes(60_000)
    (case / "op.mp4").write_bytes(content)
    ended = cli("segment", case / "op.mp4", "--report", "o", "-o", "o/a.mp4", status=1)
    assert summary()["lost_frames"] == 25 - summary()["frames"] > 0
    assert "lost" in summary()["partial"] and "lost" in ended.stderr
    assert read_clip("o/a.mp4")[0][-1] == pytest.approx(0.96)
    assert b"Case_Name" not in passed_on(ended, tmp_path / "o")


def test_no_folder_is_named(cli, case, tmp_path):
    ended = cli("segment", cut_off(case / "op.mkv"), "--report", "o", "--masks", "o", status=1)
    assert b"Case_Name" not in passed_on(ended, tmp_path / "o")
    (case / "op.mkv").unlink()
    PIL.Image.fromarray(numbered(1)[0]).save(case / "1.png")
    (case / "2.png").write_text("damaged")
    ended = cli("segment", case, "--report", "p", status=1)
    assert b"Case_Name" not in passed_on(ended, tmp_path / "p")


def test_a_finished_output_does_not_clear_anothers_marker(cli, case, tmp_path):
    cli("segment", cut_off(case / "op.mkv"), "--masks", "o", status=1)
    whole = write_clip(case / "whole.mp4", numbered(2))
    cli("segment", whole, "--report", "o")
    assert "(masks): op.mkv: cut off" in (tmp_path / "o/PARTIAL.txt").read_text()
    assert "report" not in (tmp_path / "o/PARTIAL.txt").read_text()
    cli("segment", whole, "--masks", "o", "--overwrite")
    assert not (tmp_path / "o/PARTIAL.txt").exists()


@pytest.mark.parametrize(("pictures", "frames"), [(3, 5), (7, 7)])
def test_a_folders_video_or_its_frames_are_taken_and_the_rest_is_named(cli, case, pictures, frames):
    write_clip(case / "op.mp4", numbered(5))
    for index, picture in enumerate(numbered(pictures)):
        PIL.Image.fromarray(picture).save(case / f"{index}.jpg")
    assert "left out" in cli("segment", case, "-o", "a.mp4", "--report", "o").stderr
    assert summary()["frames"] == frames and "left out" in summary()["warnings"][0]


def test_an_archive_does_every_kind_of_video_and_lists_the_rest(cli, case, tmp_path):
    write_clip(case / "a.h264", numbered(2))
    write_clip(case / "b.m2v", numbered(2), "mpeg2video")
    write_clip(case / "c.ts", numbered(2)).rename(case / "c.m2t")
    (case / "stills").mkdir()
    PIL.Image.fromarray(numbered(1)[0]).save(case / "stills/1.png")
    (case / "d.xyz").write_text("unknown")
    cli("segment", case, "--masks", "o.mkv")
    rows = (tmp_path / "o/summary.csv").read_text().splitlines()[1:]
    assert [row.split(",")[:2] for row in rows] == [
        *([name, "done"] for name in ("a.h264", "b.m2v", "c.m2t")),
        *([name, "left out"] for name in ("d.xyz", "folder of frames")),
    ]
    assert len(list(tmp_path.glob("o/*_masks.mkv"))) == 3


def test_a_thinned_overlay_is_as_long_as_its_input(cli, case):
    cli("segment", write_clip(case / "a.mp4", numbered(10)), "--fps", "0.001", "--report", "o")
    assert (summary()["frames"], summary()["end"]) == (1, 0.4)


def test_a_model_with_damaged_weights_or_no_tests_for_blanking_is_refused(refusal, tmp_path):
    model = ModelFile.read(resolve_model("lite"))
    describe_model(model.proto, model.description.changed(familiarity=()))
    onnx.save(model.proto, "m.onnx")
    assert "familiarity" in refusal("segment", "--demo", "--model", "m.onnx", "--blank-unfamiliar")
    largest = max(model.proto.graph.initializer, key=lambda tensor: len(tensor.raw_data))
    largest.raw_data = bytes(1000) + largest.raw_data[1000:]
    onnx.save(model.proto, "m.onnx")
    assert "checksum" in refusal("segment", "--demo", "--model", "m.onnx")


def test_a_signal_during_the_last_remux_loses_nothing(cli, case, monkeypatch):
    def remux(*arguments, original=writer._remux):
        signal.raise_signal(signal.SIGTERM)
        original(*arguments)

    monkeypatch.setattr(writer, "_remux", remux)
    clip = write_clip(case / "a.mp4", numbered(3))
    cli("segment", clip, "-o", "a.mp4", "--report", "o", status=130)
    assert summary()["frames"] == len(read_clip("a.mp4")[0]) == 3


def test_the_next_run_removes_what_a_killed_one_left(cli, case, tmp_path):
    with subprocess.Popen([sys.executable, "-c", ""]) as dead:
        pass
    stale, busy = tmp_path / f".a.{dead.pid}.mp4", tmp_path / f".a.{os.getppid()}.mp4"
    stale.touch()
    busy.touch()
    cli("segment", write_clip(case / "in.mp4", numbered(1)), "-o", "a.mp4")
    assert busy.exists() and not stale.exists()


@pytest.mark.parametrize("module", ["typer", "cv2"])
def test_a_signal_during_an_import_is_one_line(module):
    program = f"""
import signal, sys
sys.addaudithook(lambda event, given: event == "import" and given[0] == "{module}"
    and signal.raise_signal(signal.SIGTERM))
from robustsurg_deploy.cli.launch import segment
segment()"""
    ended = subprocess.run([sys.executable, "-c", program, "--demo"], capture_output=True)
    assert (ended.returncode, ended.stderr) == (130, b"Interrupted\n")
