"""`read_reports`, on what the command wrote."""

import json
import shutil
import signal
import tarfile
from pathlib import Path

import pandas as pd
import pytest

from robustsurg_deploy import RobustSurgError, read_reports
from tests.helpers.outputs import before_frame, rows, small_clip
from tests.helpers.paths import ROOT

TABLES = "frames", "instruments", "events", "tracks"
RECORD = ".report-folder.record.json"


def folder_of(reports, name):
    (folder,) = reports.glob(f"{name}-*")
    return folder


def row_of(tables, name):
    return tables.recordings.set_index("recording").loc[name]


def test_an_archive_has_every_row_under_its_recordings_name(reports, caplog):
    tables = read_reports("reports")
    frames = tables.frames.groupby("recording").size().to_dict()
    assert frames == tables.recordings.set_index("recording")["frames"].to_dict()
    same_stem = sorted(frames.pop(each.name) for each in reports.glob("op-*"))
    assert frames == {"007": 5, "NA": 10, "=1+1": 15, "Müller 2": 20} and same_stem == [25, 30]
    assert row_of(tables, "=1+1")["file"] == "=1+1.mp4"
    assert set(tables.recordings["status"]) == {"finished"} and not caplog.records
    for name in TABLES:
        table = getattr(tables, name)
        written = rows(folder_of(reports, "NA"), f"{name}.csv")
        assert written and (table["recording"] == "NA").sum() == len(written)
        assert {*table.columns} == {"recording", *written[0]}
    assert "frames: 105 rows" in repr(tables)


def test_the_measures_are_those_of_the_archives_table(reports):
    ours = read_reports(reports).recordings.set_index("folder")
    for written in rows(reports):
        row = ours.loc[written["name"].removeprefix("'")]
        for column in written.keys() & ours.select_dtypes("number").columns:
            assert pd.isna(row[column]) == (written[column] == ""), column
            assert not written[column] or row[column] == float(written[column]), column
        assert (row["entries"], row["tag"]) == (2, written["tag"])


def test_types_are_stated_and_nulls_stay_null(reports):
    tables = read_reports(folder_of(reports, "007"))
    assert tables.recordings["recording"].tolist() == ["007"]
    types = tables.frames.dtypes[["index", "time", "liver", "familiar", "usable", "view"]]
    assert [*map(str, types)] == ["int64", "float64", "float64", "boolean", "boolean", "string"]
    assert tables.frames[["familiar", "view"]].isna().all(axis=None)  # the stand-in cannot tell
    assert tables.frames["usable"].all()
    assert tables.recordings["entries"].dtype == "Int64"
    assert pd.isna(tables.recordings["scissors_mean_speed"][0])
    assert tables.recordings["scissors_entries"][0] == 0


@pytest.mark.parametrize("name", ["null", "=sealer", "'tis"])
def test_a_corrected_name_comes_back_as_it_was_typed(reports, cli, name):
    Path("fix.csv").write_text(f"recording,track,action,to\n007.mp4,1,rename,{name}", "utf-8")
    cli("segment", "--report", reports, "--corrections", "fix.csv")
    tables = read_reports(reports)
    for table in tables.instruments, tables.events, tables.tracks:
        assert set(table["name"]) == {name, "hook"}
    assert tables.recordings[f"{name}_entries"].tolist() == [1, 0, 0, 0, 0, 0]
    assert tables.recordings["corrections"].sum() == 1


@pytest.mark.parametrize("lost", [[], [RECORD], ["PARTIAL.txt"], [RECORD, "PARTIAL.txt"]])
@pytest.mark.parametrize("was_killed", [False, True])
def test_a_partial_report_never_passes_as_whole(reports, cli, caplog, lost, was_killed):
    def kill():
        shutil.copytree("cut", "reports/cut")

    with before_frame(4, kill if was_killed else lambda: signal.raise_signal(signal.SIGINT)):
        cli("segment", small_clip("cut.mp4", 9), "--report", "cut", status=None)
    if not was_killed:
        kill()
    for name in lost:
        Path("reports/cut", name).unlink()
    tables = read_reports(reports)
    row = row_of(tables, "cut")
    assert row["status"] == "partial" and row["note"]
    assert row[["frames", "seconds", "usable_seconds", "entries"]].isna().all()
    assert len(tables.frames) == 105 and "1 of 7 recordings have no whole report" in caplog.text
    asked = read_reports(reports, partial=True)
    assert 3 <= (asked.frames["recording"] == "cut").sum() < 9
    assert asked.recordings.equals(tables.recordings)
    alone = read_reports("reports/cut")
    assert alone.frames.empty and alone.instruments.dtypes.equals(tables.instruments.dtypes)


def test_a_replacement_that_stopped_leaves_the_finished_report(stand_in, cli):
    cli("segment", small_clip("op.mp4", 6), "--report", "report")
    with before_frame(2, lambda: signal.raise_signal(signal.SIGINT)):
        cli("segment", "op.mp4", "--report", "report", "--overwrite", status=None)
    assert Path("report/partial/frames.csv").exists()
    assert read_reports(".").recordings[["status", "frames"]].values.tolist() == [["finished", 6]]


@pytest.mark.parametrize("has_record", [True, False])
@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("frames.csv", lambda content: b"".join(content.splitlines(True)[:-1])),
        ("frames.csv", lambda content: content.replace(b"True", b"WAHR")),
        ("instruments.csv", lambda content: content[:-4]),
        ("instruments.csv", lambda content: content.replace(b",", b";")),
        ("events.csv", lambda content: b""),
        ("events.csv", None),
        ("summary.json", lambda content: content[:99]),
    ],
)
def test_a_damaged_report_is_marked_and_the_others_are_read(reports, has_record, name, change):
    path = folder_of(reports, "NA") / name
    if change:
        path.write_bytes(change(path.read_bytes()))
    else:
        path.unlink()
    if not has_record:
        path.with_name(RECORD).unlink()
    tables = read_reports(reports, partial=True)
    row = row_of(tables, "NA")
    assert row["status"] == "damaged" and name in row["note"] and pd.isna(row["entries"])
    assert len(tables.frames) == 95


@pytest.mark.parametrize("overlays", [[], ["-o", "overlays"]])
def test_a_recording_that_failed_is_listed(stand_in, cli, overlays):
    small_clip("archive/good.mp4")
    Path("archive/bad.mp4").write_text("no video")
    Path("archive/notes.txt").touch()
    cli("segment", "archive", *overlays, "--report", "reports", status=1)
    for folder in "reports", ".":
        listed = read_reports(folder).recordings[["file", "status"]].values.tolist()
        assert listed == [["bad.mp4", "failed"], ["good.mp4", "finished"]]


@pytest.mark.parametrize("version", ["0.1.0", "0.2.0"])
def test_an_earlier_releases_report_opens_beside_new_ones(reports, version):
    new = read_reports(reports)
    with tarfile.open(ROOT / f"tests/promises/releases/{version}.tar.xz") as archive:
        members = [each for each in archive if each.name.startswith("./outputs")]
        archive.extractall(reports, members, filter="data")
    tables = read_reports(reports)
    row = row_of(tables, "case")
    assert row[["status", "file", "frames", "seconds"]].tolist() == [
        "finished",
        "case.mp4",
        4,
        0.16,
    ]
    assert row[["usable_seconds", "tag"]].isna().all()
    assert pd.isna(row["entries"]) == (version == "0.1.0")
    frames = tables.frames[tables.frames["recording"] == "case"]
    assert frames["gallbladder"].notna().sum() == 4 and frames["usable"].isna().all()
    assert tables.frames.dtypes[new.frames.columns].equals(new.frames.dtypes)
    assert read_reports(reports / "outputs").tracks.dtypes.equals(new.tracks.dtypes)
    (reports / "outputs/case-c4e86810/PARTIAL.txt").write_text("This output is partial: killed\n")
    assert row_of(read_reports(reports), "case")[["status", "note"]].tolist() == [
        "partial",
        "killed",
    ]


def test_what_cannot_be_read_is_refused(reports):
    Path("empty").mkdir()
    path = folder_of(reports, "NA") / "summary.json"
    path.write_text(json.dumps({"format_version": 99}))
    complaints = {"empty": "holds no report", path: "is not a folder", reports: "a newer release"}
    for folder, complaint in complaints.items():
        with pytest.raises(RobustSurgError, match=complaint):
            read_reports(folder)
