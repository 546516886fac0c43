"""`--corrections`, from the command to the files."""

import json
import shutil
import signal
from dataclasses import replace
from pathlib import Path
from unittest import mock

import pytest

from robustsurg_deploy.analysis.first_pass import as_line
from robustsurg_deploy.outputs.correcting import report_destination
from robustsurg_deploy.outputs.places import REPORT, Place
from robustsurg_deploy.outputs.records import State
from robustsurg_deploy.outputs.report_files import read_summary
from robustsurg_deploy.runtime import segmenter
from tests.helpers.outputs import (
    before_each_change,
    before_frame,
    contents,
    restore,
    rows,
    small_clip,
    statuses,
)
from tests.helpers.sightings import LEFT, Seen

TWO = Seen(1, "hook", 0, 1), Seen(2, "hook", 0, 1, LEFT)


@pytest.fixture(autouse=True)
def two_hooks(stand_in):
    """The stand-in finds no instruments, so these are put among what it stores."""

    def with_two(frame):
        sightings = [replace(each.at(frame.time), kind_scores=(1,)) for each in TWO]
        return as_line(replace(frame, sightings=tuple(sightings)))

    with mock.patch("robustsurg_deploy.outputs.report.as_line", with_two):
        yield


@pytest.fixture
def report(cli):
    cli("segment", small_clip("op.mp4", 5), "--report", "out/report")
    return Path("out/report")


def typed(*lines, header="track,action,to"):
    Path("fix.csv").write_text("\n".join([header, *lines]), "utf-8")
    return "--corrections", "fix.csv"


def names(folder, table="tracks.csv"):
    return {(row["track"], row["name"]) for row in rows(folder, table)}


def test_every_file_follows_with_no_model_and_no_video(cli, report):
    Path("op.mp4").unlink()
    with mock.patch.object(segmenter, "load_backend", side_effect=AssertionError):
        cli("segment", "--report", report, *typed("1,drop", "2,rename,=<b>sealer"))
    for table in "tracks.csv", "events.csv", "instruments.csv":
        assert names(report, table) == {("2", "'=<b>sealer")}
    assert {line.split(",")[1] for line in (report / "tracks.txt").read_text().split()} == {"2"}
    assert list(read_summary(report)["instruments"]) == ["=<b>sealer"]
    page = (report / "report.html").read_text("utf-8")
    assert "=&lt;b&gt;sealer 2" in page and "<b>sealer" not in page
    place = Place(report, REPORT)
    assert place.record().state is State.FINISHED and place.matches(place.record())


def test_earlier_corrections_are_undone_only_on_request(cli, refusal, report):
    uncorrected = contents(report)
    cli("segment", "--report", report, *typed("1,merge,2"))
    corrected = contents(report)
    assert "lacks (track 1)" in refusal("segment", "--report", report, *typed("2,rename,clipper"))
    assert "no track 9" in refusal("segment", "--report", report, *typed("1,drop", "9,drop"))
    assert contents(report) == corrected
    cli("segment", "--report", report, "--overwrite", *typed())
    assert contents(report) == uncorrected


def test_a_table_that_was_edited_by_hand_is_kept(cli, report):
    (report / "events.csv").write_text("mine")
    cli("segment", "--report", report, *typed("1,drop"))
    assert [each.read_text() for each in report.glob("events.csv.changed-*")] == ["mine"]


def test_what_cannot_be_corrected_is_refused(refusal, report):
    arguments = "segment", *typed("1,drop"), "--report"
    assert "give only --report" in refusal(*arguments, report, "op.mp4", status=2)
    assert "holds no report" in refusal(*arguments, "nowhere")
    typed("other.mp4,1,drop", header="recording,track,action")
    assert "'other.mp4' is not the recording" in refusal(*arguments, report)
    typed("1,drop")
    with report_destination(report):
        assert "another run is writing it" in refusal(*arguments, report)
    (report / "first_pass.jsonl").write_text("{}")
    assert "was changed after its run" in refusal(*arguments, report)
    (report / "first_pass.jsonl").unlink()
    assert "an earlier release's" in refusal(*arguments, report)


def test_a_partial_report_is_corrected_and_stays_partial(cli):
    with before_frame(3, lambda: signal.raise_signal(signal.SIGTERM)):
        cli("segment", small_clip("op.mp4", 6), "--report", "report", status=130)
    cli("segment", "--report", "report", *typed("1,drop"))
    assert names("report") == {("2", "hook")}
    assert Path("report/PARTIAL.txt").exists() and read_summary(Path("report"))["partial"]
    assert Place(Path("report"), REPORT).record().state is State.PARTIAL


def test_a_kill_at_any_step_loses_nothing(cli, report):
    command = "segment", "--report", report, *typed("1,drop")
    kills = []
    with before_each_change(lambda: kills.append(shutil.copytree(report, f"kill{len(kills)}"))):
        cli(*command)
    corrected = contents(report)
    for copy in kills[::3]:
        restore(report, copy)
        cli(*command)
        assert contents(report) == corrected


def test_an_archives_table_follows_and_a_rerun_keeps_the_corrections(cli, refusal):
    small_clip("archive/a.mp4", 5)
    small_clip("archive/b.mp4", 5)
    cli("segment", "archive", "--report", "out")
    correct = "segment", "--report", "out"
    header = "recording,track,action,to"
    before = contents("out")
    assert "needs a name" in refusal(*correct, *typed("1,drop"))
    assert "no reports of 'c'" in refusal(*correct, *typed("c,1,drop", header=header))
    assert "no track 3" in refusal(*correct, *typed("a.mp4,1,drop", "b.mp4,3,drop", header=header))
    assert contents("out") == before

    cli(*correct, *typed("b.mp4,1,rename,vessel sealer", header=header))
    corrected = rows("out")
    columns = "seconds", "usable_seconds", "corrections", "hook_entries", "vessel_sealer_entries"
    assert [[row[key] for key in columns] for row in corrected] == [
        ["0.2", "0.2", "0", "2", "0"],
        ["0.2", "0.2", "1", "1", "1"],
    ]
    assert (
        corrected[0]["model_sha256"]
        == read_summary(Path("out", corrected[0]["name"]))["model"]["sha256"]
    )
    cli("segment", "archive", "--report", "out")
    assert statuses("out") == ["skipped"] * 2
    unlike = {"status": "", "computing_seconds": ""}
    assert [row | unlike for row in rows("out")] == [row | unlike for row in corrected]

    small_clip("archive/b.mp4", 6)
    cli("segment", "archive", "--report", "out")
    assert "apply them again" in rows("out")[1]["note"]


def test_too_few_frames_a_second_are_said_everywhere(cli):
    small_clip("archive/a.mp4", 50)
    for status in "done", "skipped":
        result = cli("segment", "archive", "--report", "out", "--fps", "0.25")
        (row,) = rows("out")
        assert (row["status"], row["entries"], row["hook_path_length"]) == (status, "", "")
        assert (
            row["note"].count("cannot be measured") == 1 and "cannot be measured" in result.output
        )
    report = Path("out", row["name"])
    assert rows(report, "events.csv") == []
    assert (
        json.loads((report / "summary.json").read_text())["instruments"]["hook"]["entries"] is None
    )
    assert "cannot be measured" in (report / "report.html").read_text("utf-8")


@pytest.mark.parametrize("whole_archive", [True, False])
def test_the_table_among_an_archives_overlays_follows_too(cli, whole_archive):
    small_clip("archive/a.mp4", 5)
    small_clip("archive/b.mp4", 5)
    cli("segment", "archive", "-o", "my overlays", "--report", "reports")
    folder = "reports" if whole_archive else next(Path("reports").glob("b-*"))
    fix = typed("b.mp4,1,rename,Bipolar forceps", header="recording,track,action,to")
    output = cli("segment", "--report", folder, *fix).output
    assert [row["bipolar_forceps_entries"] for row in rows("my overlays")] == ["0", "1"]
    assert "New kinds" in output and "bipolar_forceps" in output and "warning" not in output
