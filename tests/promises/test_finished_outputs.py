"""What a release finished still counts as finished, and what it left partial does not."""

import os
import shutil
import signal
import tarfile
from pathlib import Path

import pytest

from robustsurg_deploy.jobs.naming import tag_of
from tests.helpers.outputs import before_frame, contents, rows, statuses

RELEASES = Path(__file__).parent / "releases"
RECORDED_IN = Path("/tmp/release")
EVERY_OUTPUT = "-o", "outputs", "--masks", "outputs", "--report", "outputs"


@pytest.fixture(scope="module", params=["0.1.0", "0.2.0"])
def unpacked(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("release")
    with tarfile.open(RELEASES / f"{request.param}.tar.xz") as archive:
        wanted = ("./archive", "./outputs", "./model.onnx")
        members = [member for member in archive if member.name.startswith(wanted)]
        archive.extractall(folder, members, filter="data")
    return folder


@pytest.fixture
def name(unpacked, tmp_path, stand_in):
    """The outputs' name, once the archive is here. That is tagged by the recording's path."""
    for folder in "archive", "outputs":
        shutil.copytree(unpacked / folder, folder)
    old, new = (tag_of(root / "archive/case.mp4") for root in (RECORDED_IN, tmp_path))
    for path in list(Path("outputs").rglob(f"case-{old}*")):
        path = path.rename(path.with_name(path.name.replace(old, new)))
        if path.suffix == ".json":
            text = path.read_text().replace(old, new)
            path.write_text(text.replace(str(RECORDED_IN), str(tmp_path)))
    return f"case-{new}"


@pytest.fixture
def segment(cli, unpacked, name):
    def run(*arguments, source="archive", status=0):
        settings = "--model", unpacked / "model.onnx", "--opacity", "0.5", "--framing"
        return cli("segment", source, *settings, *arguments, status=status)

    return run


def test_a_finished_archive_stays_finished(segment):
    before = contents("outputs")
    columns = list(rows("outputs")[0])
    segment(*EVERY_OUTPUT)
    (row,) = rows("outputs")
    assert (row["status"], row["frames"], list(row)[: len(columns)]) == ("skipped", "4", columns)
    assert contents("outputs") == before
    shutil.rmtree("outputs/finished")
    segment(*EVERY_OUTPUT)
    assert statuses("outputs") == ["skipped"]


@pytest.mark.parametrize("other", [("--end", "0.1"), ("--trails",)])
def test_other_settings_are_refused(segment, other):
    before = contents("outputs")
    assert "--overwrite" in segment(*EVERY_OUTPUT, *other, status=1).stdout
    assert contents("outputs") == before


def test_a_report_counts_although_its_note_is_in_another_folder(segment):
    shutil.rmtree("outputs/finished")
    assert "or settings" in segment("--report", "outputs", "--end", "0.1", status=1).stdout
    segment("--report", "outputs")
    assert statuses("outputs") == ["skipped"]


def test_outputs_that_were_moved_into_the_archive_are_no_recordings(segment):
    Path("outputs").rename("archive/outputs")
    segment("-o", "archive/outputs", "--masks", "archive/outputs")
    assert statuses("archive/outputs") == ["skipped"]


@pytest.mark.parametrize(
    "harmed", ["{}_overlay.mp4", "{}/000002.png", "{}/frames.csv", "finished/{}.json", "the input"]
)
def test_what_was_damaged_or_has_changed_is_redone(segment, name, harmed):
    if harmed == "the input":
        os.utime("archive/case.mp4")
    else:
        path = Path("outputs", harmed.format(name))
        path.write_bytes(path.read_bytes()[:-200] if path.suffix in (".mp4", ".csv") else b"")
    segment(*EVERY_OUTPUT)
    assert statuses("outputs") == ["done"]
    segment(*EVERY_OUTPUT)
    assert statuses("outputs") == ["skipped"]


def test_a_marker_that_names_no_part_is_about_each(segment, name):
    marker = Path("outputs", name, "PARTIAL.txt")
    marker.write_text("This output is partial: interrupted\n")
    segment("--masks", "outputs")
    assert marker.read_text() == "This output is partial (report): interrupted\n"
    segment("--report", "outputs")
    assert statuses("outputs") == ["done"] and not marker.exists()


def test_a_single_runs_output_survives_a_failed_replacement(segment, name):
    overlay = Path("outputs", f"{name}_overlay.mp4")
    before = overlay.read_bytes()
    segment("-o", overlay, source="archive/case.mp4", status=1)
    with before_frame(2, lambda: signal.raise_signal(signal.SIGTERM)):
        segment("-o", overlay, "--overwrite", source="archive/case.mp4", status=130)
    assert overlay.read_bytes() == before
