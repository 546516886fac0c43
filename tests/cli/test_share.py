import csv
import re
import shutil
from pathlib import Path
from unittest import mock

import av
import numpy as np
import pytest
from pydicom import uid

from robustsurg_deploy.sharing.video.blacking import Blacker
from robustsurg_deploy.sharing.video.hits import Hits
from robustsurg_deploy.video.span import Span
from tests.helpers.clips import read_clip, write_clip
from tests.helpers.dicom import write_dicom
from tests.helpers.rooms import Viewing, lite_tells_views, operation, tissue, written_on


@pytest.fixture(autouse=True)
def quick_models(stand_in):
    with lite_tells_views():
        yield


def indices_in(path):
    """Of each frame in the recording, by its likeness; None for a black one."""
    known = np.array([tissue(index) for index in range(40)], np.int16)
    return [
        int(np.abs(known - picture).mean(axis=(1, 2, 3)).argmin()) if picture.max() > 8 else None
        for picture in read_clip(path)[1]
    ]


def names_in(folder):
    return sorted(path.name for path in Path(folder).iterdir())


def key_of(folder):
    with Path(folder, "key.csv").open(encoding="utf-8-sig", newline="") as file:
        return {row["name"]: Path(row["recording"]).name for row in csv.DictReader(file)}


@pytest.mark.parametrize("model", ["lite", "one-that-cannot-tell"])
def test_one_frame_of_a_room_is_cut_with_its_margins(cli, model):
    cli("share", operation("op.mp4", rooms=[20]), "-o", "copy.mp4", "--model", model)
    assert indices_in("copy.mp4") == [*range(15), *range(26, 40)]
    assert np.allclose(np.diff(read_clip("copy.mp4")[0]), 0.1)
    sheet = Path("copy-private/copy.mp4.html").read_text("utf-8")
    assert "From 0:01.5 to 0:02.6 in the recording: outside the body" in sheet


def test_keep_time_blacks_out_what_would_be_cut(cli):
    cli("share", operation("op.mp4", rooms=[20]), "-o", "copy.mp4", "--keep-time")
    assert indices_in("copy.mp4") == [*range(15), *[None] * 11, *range(26, 40)]


def test_a_stay_just_before_the_start_keeps_its_margin(cli):
    cli("share", operation("op.mp4", rooms=[8]), "-o", "copy.mp4", "--start", 1, "--end", 3)
    assert indices_in("copy.mp4") == list(range(14, 30))


@pytest.mark.parametrize("size", [(96, 160), (720, 736)])
def test_text_and_hidden_regions_are_black_in_pixels_and_in_planes(cli, size):
    pictures = [written_on(tissue(n, size), "DOE Jane", (20, 30), 0.7) for n in range(2)]
    cli("share", write_clip(Path("op.mp4"), pictures), "-o", "copy.mp4", "--hide", "99,65,900,21")
    for picture in read_clip("copy.mp4")[1]:
        assert picture[pictures[0][..., 2] > 128].max() < 30
        assert picture[67:84, 101:].max() < 30
        assert picture[70:90, :90, 0].min() > 100


def test_the_overlay_is_painted_only_when_asked_for(cli):
    cli("share", operation("op.mp4", 3), "-o", "plain.mp4")
    cli("share", "op.mp4", "-o", "painted.mp4", "--overlay", "--hide", "0,0,64,16")
    plain, painted = (read_clip(name)[1][0].astype(int) for name in ("plain.mp4", "painted.mp4"))
    assert np.abs(plain - tissue()).mean() < 4 < np.abs(painted - tissue())[20:40].mean()
    assert painted[:14, :60].max() < 30


@pytest.mark.parametrize("suffix", [".mp4", ".mov", ".mkv"])
def test_the_copy_holds_pictures_and_nothing_else(cli, suffix):
    tags = {"title": "Roe", "comment": "Roe", "creation_time": "2019-03-04T10:00:00Z"}
    operation("Roe.mp4", 5, audio_seconds=0.5, tags=tags)
    copy = Path(f"copy{suffix}")
    cli("share", "Roe.mp4", "-o", copy)
    assert not [word for word in (b"Roe", b"x264", b"Lavc") if word in copy.read_bytes()]
    assert "Roe" not in Path(f"copy-private/{copy}.html").read_text("utf-8").split("base64")[0]
    with av.open(copy) as container:
        (stream,) = container.streams
        assert not {"title", "comment", "creation_time"} & {
            key.lower() for key in (*container.metadata, *stream.metadata)
        }
        assert not container.chapters()
        assert [len(frame.side_data) for frame in container.decode(stream)] == [0] * 5


def test_an_archive_gets_random_names_that_a_rerun_keeps(cli):
    operation("archive/Roe/op.mp4", 3)
    operation("archive/Müller.mp4", 4)
    operation("archive/room.mp4", 3, rooms=range(3))
    assert "no copy" in cli("share", "archive", "-o", "out").stdout
    key = key_of("out-private")
    assert sorted(key) == names_in("out")
    assert {name: len(read_clip(f"out/{copy}")[0]) for copy, name in key.items()} == {
        "op.mp4": 3,
        "Müller.mp4": 4,
    }
    lost, kept = (Path("out", name) for name in key)
    lost.unlink()
    written_at = kept.stat().st_mtime_ns
    assert cli("share", "archive", "-o", "out").stdout.count("skipped") == 1
    assert (key_of("out-private"), names_in("out")) == (key, sorted(key))
    assert kept.stat().st_mtime_ns == written_at
    cli("share", "archive", "-o", "again")
    assert not set(names_in("again")) & set(key)


def test_a_moved_recording_keeps_its_name_and_another_in_its_place_gets_a_new_one(cli):
    cli("share", operation("card/1.mp4", 3), "-o", "card/out")
    shutil.move("card/1.mp4", "card/moved.mp4")
    operation("card/1.mp4", 4)
    cli("share", "card", "-o", "card/out")
    assert sorted(len(read_clip(path)[0]) for path in Path("card/out").iterdir()) == [3, 4]


def test_a_damaged_recording_fails_alone(cli):
    operation("archive/good.mp4", 3)
    Path("archive/bad.mp4").write_bytes(b"nothing")
    assert "1 of 2 recordings failed" in cli("share", "archive", "-o", "out", status=1).stderr
    assert list(key_of("out-private").values()) == ["good.mp4"]


def test_nothing_is_replaced_unasked(cli, refusal):
    original = operation("op.mp4", 3).read_bytes()
    Path("mine.mp4").write_bytes(b"mine")
    assert "already exists" in refusal("share", "op.mp4", "-o", "mine.mp4")
    assert "is the input" in refusal("share", "op.mp4", "-o", "op.mp4", "--overwrite")
    cli("share", "op.mp4", "-o", "out")
    assert "another model or settings" in refusal("share", "op.mp4", "-o", "out", "--overlay")
    (copy,) = Path("out").iterdir()
    copy.write_bytes(b"edited")
    assert "was changed" in refusal("share", "op.mp4", "-o", "out")
    assert [Path(each).read_bytes() for each in ("op.mp4", "mine.mp4")] == [original, b"mine"]
    cli("share", "op.mp4", "-o", "out", "--overwrite")
    assert len(read_clip(copy)[0]) == 3


def test_an_interrupted_run_leaves_the_earlier_copy_and_no_other_file(cli):
    cli("share", operation("op.mp4", 20), "-o", "out")
    before = {path: path.read_bytes() for path in Path("out").iterdir()}
    black_out = Blacker.__call__

    def interrupted(self, frame, position):
        if position == 15:
            assert {path: path.read_bytes() for path in Path("out").glob("clip*")} == before
            raise KeyboardInterrupt
        return black_out(self, frame, position)

    with mock.patch.object(Blacker, "__call__", interrupted):
        cli("share", "op.mp4", "-o", "out", "--overwrite", status=130)
    assert {path: path.read_bytes() for path in Path("out").iterdir()} == before


def test_a_recording_with_nothing_to_keep_leaves_nothing(refusal):
    clip = operation("op.mp4", 5, rooms=range(5))
    assert "no part of it is surely inside" in refusal("share", clip, "-o", "copy.mp4")
    assert names_in(".") == ["op.mp4"]


def test_a_cut_off_recording_says_how_to_share_the_rest(cli):
    clip = operation("op.mkv", options={"g": "1"})
    clip.write_bytes(clip.read_bytes()[: clip.stat().st_size // 2])
    hint = cli("share", clip, "-o", "copy.mp4", status=1).stderr.split("pass --end ")[1].split()[0]
    assert not Path("copy.mp4").exists()
    cli("share", clip, "-o", "copy.mp4", "--end", hint)
    assert indices_in("copy.mp4") == list(range(round(10 * float(hint))))


def test_each_hit_is_a_clip_and_rooms_are_still_cut(cli):
    hits = [Span(0.2, 1), Span(1.9, 2.2), Span(2.4, 3)]
    with (
        mock.patch.object(Hits, "spans", return_value=hits),
        mock.patch.object(type(Viewing.description), "kinds", ("hook",)),
    ):
        cli("share", operation("op.mp4", rooms=[20]), "-o", "copy.mp4", "--around", "Hook")
    assert indices_in("copy-01.mp4") == list(range(2, 10))
    assert indices_in("copy-02.mp4") == list(range(26, 30))
    assert list(key_of("copy-private")) == ["copy-01.mp4", "copy-02.mp4"]


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["-o", "c.mp4", "--hide", "1,2,3"], 2, "expected X,Y,W,H"),
        (["-o", "c.mp4", "--hide", "500,2,3,4"], 1, "outside its 128x96 frames"),
        (["-o", "c.mp4", "--padding", "2"], 2, "goes with --around"),
        (["-o", "c.mp4", "--around", "spoon"], 2, "the kinds that this model names"),
        (["-o", "c.mp4", "--start", "9"], 1, "no frames from 9 s"),
        (["-o", "c.avi"], 1, "must end in .mp4"),
        (["-o", "."], 1, "holds the input"),
        (["-o", "out", "--private", "out/key"], 1, "must not lie among the copies"),
        (["missing.mp4", "-o", "c.mp4"], 1, "-o names a folder"),
    ],
)
def test_refusals(refusal, arguments, status, message):
    assert message in refusal("share", operation("op.mp4", 2), *arguments, status=status)
    assert names_in(".") == ["op.mp4"]


def test_a_dicom_file_becomes_a_plain_video(cli):
    stream = operation("op.h264", 5).read_bytes()
    cli("share", write_dicom(Path("IM0001"), uid.MPEG4HP41, [stream], 5), "-o", "copy.mp4")
    assert indices_in("copy.mp4") == list(range(5))
    assert not re.search(b"Zzyzx|DICM|IM0001", Path("copy.mp4").read_bytes())
