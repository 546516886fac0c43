"""One recording's outputs, when something goes wrong around them."""

import errno
import json
import os
import shutil
import signal
from pathlib import Path

import pytest

from robustsurg_deploy import read_masks
from robustsurg_deploy.outputs.fingerprint import fingerprint
from tests.helpers.clips import read_clip
from tests.helpers.outputs import before_each_change, before_frame, restore, small_clip

pytestmark = pytest.mark.usefixtures("stand_in")
EACH_OUTPUT = [
    ("-o", "out/a.mp4"),
    ("--masks", "out/m.mkv"),
    ("--masks", "out"),
    ("--report", "out"),
    ("--jsonl", "out/a.jsonl"),
]


def indices(path):
    return [each.index for each in read_masks(path)]


def markers():
    return list(Path().rglob("*PARTIAL.txt"))


def test_a_record_says_how_its_output_was_made_and_names_nobody(cli):
    clip = small_clip("Doe_Jane/Doe.mp4")
    Path("Doe_Jane/Doe.txt").touch()
    cli("segment", "Doe_Jane", "-o", "Doe/Doe.mp4", "--report", "Doe", "--opacity", "1")
    record = json.loads(Path("Doe/.Doe.mp4.record.json").read_text())
    summary = json.loads(Path("Doe/summary.json").read_text())
    assert (record["state"], record["tally"]["frames"]) == ("finished", 3)
    assert record["files"]["."][0] == Path("Doe/Doe.mp4").stat().st_size
    assert record["provenance"] == {
        "input": fingerprint([clip]),
        "model": summary["model"]["sha256"],
        "settings": summary["settings"],
    }
    hidden = [path.read_text() for path in Path("Doe").glob(".*.record.json")]
    assert len(hidden) == 2 and "Doe" not in "".join(hidden)


def test_a_fingerprint_covers_several_files_in_their_order():
    first, second = small_clip("1.mp4"), small_clip("2.mp4", first=1)
    orders = [first], [first, second], [second, first]
    assert len({fingerprint(order) for order in orders}) == 3


def test_a_record_from_a_newer_release_is_refused(refusal):
    Path(".a.mp4.record.json").write_text('{"format_version": 2}')
    assert "newer release" in refusal("segment", small_clip("op.mp4"), "-o", "a.mp4")


@pytest.mark.parametrize("source", ["op.mp4", "--demo"])
def test_a_paced_recording_that_is_stopped_is_partial(cli, source, caplog):
    cli("segment", small_clip("op.mp4", 50), "--masks", "m.mkv", "--end", "0.2")
    with before_frame(1, lambda: signal.raise_signal(signal.SIGTERM)):
        cli("segment", source, "--masks", "m.mkv", "--live", "--overwrite", status=130)
    assert indices("m.mkv") == list(range(5))
    assert "interrupted" in Path("m.partial.mkv.PARTIAL.txt").read_text()
    assert indices("m.partial.mkv") and "these masks are partial" in caplog.text


@pytest.mark.parametrize("output", EACH_OUTPUT)
def test_a_second_run_onto_one_output_is_refused(cli, refusal, output):
    other = small_clip("other.mp4", 5)
    said = []

    def second_run():
        said.append(refusal("segment", other, *output, "--overwrite"))

    with before_frame(1, second_run):
        cli("segment", small_clip("op.mp4"), *output)
    assert "another run is writing it" in said[0]
    (record,) = Path("out").glob(".*")
    assert json.loads(record.read_text())["tally"]["frames"] == 3 and not markers()


def test_two_runs_may_write_different_parts_of_one_folder(cli):
    clip = small_clip("op.mp4")
    with before_frame(1, lambda: cli("segment", clip, "--report", "out")):
        cli("segment", clip, "--masks", "out")
    assert indices("out") == [0, 1, 2] and Path("out/report.html").exists() and not markers()


@pytest.mark.parametrize("output", EACH_OUTPUT)
def test_a_folder_that_is_moved_during_a_run_is_a_fault(cli, output):
    with before_frame(2, lambda: Path("out").rename("moved")):
        ended = cli("segment", small_clip("op.mp4", 4), *output, status=1)
    assert "moved or deleted during the run" in ended.stderr
    assert not Path("out").exists() and [path.parent.name for path in markers()] == ["moved"]


def test_a_run_whose_folder_was_moved_leaves_the_next_runs_alone(cli):
    outputs = "--masks", "out", "--report", "out"

    def move_and_run_again():
        Path("out").rename("moved")
        cli("segment", small_clip("other.mp4", 5), *outputs)

    with before_frame(2, move_and_run_again):
        cli("segment", small_clip("op.mp4", 4), *outputs, status=1)
    assert json.loads(Path("out/summary.json").read_text())["frames"] == len(indices("out")) == 5
    assert not Path("out/PARTIAL.txt").exists()


@pytest.mark.parametrize(
    ("output", "file"),
    [
        (("--masks", "out"), "000000.png"),
        (("--report", "out"), "frames.csv"),
        (("--jsonl", "out/a.jsonl"), "a.jsonl"),
    ],
)
def test_a_file_that_is_deleted_during_a_run_is_a_fault(cli, output, file):
    with before_frame(2, Path("out", file).unlink):
        cli("segment", small_clip("op.mp4", 4), *output, status=1)
    assert "deleted during the run" in markers()[0].read_text()


def test_a_kill_at_any_step_of_overwriting_leaves_the_old_or_the_new(cli, refusal):
    def masks():
        return {path.name: path.read_bytes() for path in Path("out").glob("0*.png")}

    cli("segment", small_clip("old.mp4", 3), "--masks", "out")
    old = masks()
    moments = []

    def copy_this_moment():
        moments.append(shutil.copytree("out", f"moments/{len(moments)}"))

    with before_each_change(copy_this_moment):
        cli("segment", small_clip("new.mp4", 2, first=5), "--masks", "out", "--overwrite")
    new = masks()
    mixed = 0
    for moment in moments:
        restore("out", moment)
        if masks() not in (old, new):
            mixed += 1
            assert "being replaced" in Path("out/PARTIAL.txt").read_text()
            assert "already exists" in refusal("segment", "old.mp4", "--masks", "out")
            assert masks() == new and not list(Path("out").rglob("*PARTIAL*"))
    assert mixed >= 2


@pytest.mark.parametrize(
    ("held", "partial"), [("a.mp4", "a.partial.mp4"), ("report/tracks.txt", "report/partial")]
)
def test_a_file_that_is_held_open_costs_only_its_own_output(cli, monkeypatch, held, partial):
    outputs = "-o", "a.mp4", "--masks", "masks", "--report", "report", "--overwrite"
    cli("segment", small_clip("old.mp4", 2), *outputs)

    def as_on_windows(source, target, replace=os.replace):
        if Path(held) in (Path(source), Path(target)):
            raise PermissionError(errno.EACCES, "Access is denied", str(source))
        replace(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", as_on_windows)
        ended = cli("segment", small_clip("new.mp4", 4), *outputs, status=1)
    assert "open in another program" in ended.stderr and f"partial {partial}" in ended.stderr
    frames = {
        "a.mp4": len(read_clip("a.mp4")[0]),
        "masks": len(indices("masks")),
        "report/tracks.txt": len(Path("report/frames.csv").read_text().splitlines()) - 1,
    }
    assert frames == {name: 2 if name == held else 4 for name in frames}
    (marker,) = markers()
    assert str(marker).startswith(partial)
    cli("segment", "new.mp4", *outputs)
    assert not list(Path().rglob("*[pP][aA][rR][tT]*"))


def test_a_file_put_in_the_place_of_a_partial_one_survives_a_failure(cli):
    command = "segment", small_clip("op.mp4", 4), "-o", "a.mp4", "--overwrite"

    def interrupted_run():
        with before_frame(2, lambda: signal.raise_signal(signal.SIGTERM)):
            cli(*command, status=130)

    interrupted_run()
    shutil.copy("op.mp4", "a.mp4")
    interrupted_run()
    assert Path("a.mp4").read_bytes() == Path("op.mp4").read_bytes()


def test_an_input_is_not_taken_for_a_leftover(cli, refusal):
    cli("segment", small_clip("op.mp4"), "-o", "a.mp4")
    small_clip("a.partial.mp4")
    Path("a.partial.mp4.PARTIAL.txt").write_text("This output is partial: interrupted\n")
    assert "is the input" in refusal("segment", "a.partial.mp4", "-o", "a.mp4", "--overwrite")
    assert "two outputs" in refusal("segment", "op.mp4", "--report", "o", "--jsonl", "o/frames.csv")
