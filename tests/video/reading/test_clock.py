"""A frame's index and time are its own, however it is reached and whatever the file suffered."""

import functools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from robustsurg_deploy.video.reading.sources import open_source
from robustsurg_deploy.video.span import Span
from tests.helpers.clips import number_of, numbered, remux, write_clip

COUNT = 56
OPEN_GROUPS = {"x264-params": "open-gop=1:keyint=10:min-keyint=10:scenecut=0:b-adapt=0"}
CODECS = {
    "h264": ("libx264", {"g": "10", "b_strategy": "0", "sc_threshold": "0"}),
    "open_h264": ("libx264", OPEN_GROUPS),
    "hevc": ("libx265", {"preset": "ultrafast", "x265-params": "keyint=10:log-level=none"}),
    "mpeg4": ("mpeg4", {"g": "9", "bf": "2", "sc_threshold": "1000000000"}),
    "mpeg2": ("mpeg2video", {"g": "9", "bf": "2", "sc_threshold": "1000000000"}),
    "mjpeg": ("mjpeg", {"strict": "unofficial"}),
}
KINDS = [
    *(f"{codec}.{box}" for codec in CODECS for box in ("mp4", "mkv")),
    *(f"{codec}.avi" for codec in ("h264", "open_h264", "mpeg4", "mpeg2", "mjpeg")),
    *(f"{codec}.ts" for codec in ("h264", "open_h264", "hevc", "mpeg2")),
    *("mpeg2.mpg", "mpeg2.m2v", "h264.h264", "open_h264.h264", "hevc.hevc", "h264.flv"),
]


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clips")

    @functools.cache
    def make(kind):
        codec, options = CODECS[kind.partition(".")[0]]
        return write_clip(folder / kind, numbered(COUNT), codec, options=options)

    return make


def read(path, start=0):
    source = open_source(path, Span(start))
    rows = [(f.index, round(f.time, 3), number_of(f.pixels)) for f in source.frames()]
    return rows, source.omissions


def true_rows(indices):
    return [(index, round(index / 25, 3), index % COUNT) for index in indices]


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=6)
@given(first=st.integers(0, COUNT - 1))
def test_any_start_gives_the_true_indices_and_times(clip, kind, first):
    rows, omissions = read(clip(kind), first / 25)
    assert rows == true_rows(range(first, COUNT))
    assert not omissions.notes


@pytest.mark.parametrize("kind", ["h264.ts", "open_h264.ts", "mpeg2.ts", "mpeg2.mpg"])
@settings(max_examples=6)
@given(first=st.integers(0, 2 * COUNT - 1))
def test_joined_streams_have_one_clock(clip, kind, first):
    joined = clip(kind).with_name(f"joined_{kind}")
    joined.write_bytes(2 * clip(kind).read_bytes())
    rows, omissions = read(joined, first / 25)
    assert rows == true_rows(range(first, 2 * COUNT)) and not omissions.lost


@pytest.mark.parametrize("kind", ["h264.ts", "open_h264.ts", "hevc.ts", "mpeg2.ts"])
def test_a_stream_that_begins_between_key_frames_counts_from_its_first_picture(clip, kind):
    tail = clip(kind).with_name(f"tail_{kind}")
    content = clip(kind).read_bytes()
    tail.write_bytes(content[len(content) // 188 // 9 * 188 :])
    rows, omissions = read(tail)
    first = rows[0][2]
    assert rows == [(i, round(i / 25, 3), first + i) for i in range(COUNT - first)]
    assert read(tail, 1)[0] == rows[25:]
    assert "first key frame" in omissions.notes[0] and not omissions.lost


@pytest.mark.parametrize("kind", ["h264.mkv", "mjpeg.mkv", "mpeg4.mkv"])
@pytest.mark.parametrize("phase", range(1, 5))
def test_repeated_stamps_do_not_stretch_the_recording(clip, tmp_path, kind, phase):
    def repeat(number, packet):
        packet.pts -= 40 * (number % 5 == phase)
        packet.dts = -1000 + number

    path = remux(clip(kind), tmp_path / kind, repeat)
    assert read(path)[0] == true_rows(range(COUNT))
    assert read(path, 1.4)[0] == true_rows(range(35, COUNT))


@pytest.mark.parametrize("kind", ["h264.ts", "mpeg2.ts"])
def test_missing_stamps_are_filled_in(clip, tmp_path, kind):
    content = bytearray(clip(kind).read_bytes())
    starts = [at for at in range(len(content)) if content.startswith(b"\0\0\1\xe0", at)]
    for at in starts[3::4]:  # clear the header's flags that say it holds times
        content[at + 7] = 0
    (path := tmp_path / kind).write_bytes(content)
    assert read(path)[0] == true_rows(range(COUNT))
    assert read(path, 1.4)[0] == true_rows(range(35, COUNT))


@pytest.mark.parametrize(
    "kind",
    [
        "h264.mp4",
        "hevc.mp4",
        "mpeg4.mp4",
        "h264.mkv",
        "mjpeg.mkv",
        "h264.ts",
        "mpeg2.ts",
        "mjpeg.avi",
        "h264.avi",
    ],
)
def test_frames_after_damage_keep_their_places_and_the_loss_is_counted(clip, tmp_path, kind):
    content = bytearray(clip(kind).read_bytes())
    start, length = len(content) * 2 // 5, len(content) // 5
    content[start : start + length] = bytes(length)
    (path := tmp_path / kind).write_bytes(content)
    rows, omissions = read(path)
    indices = [index for index, _, _ in rows]
    assert [time for _, time, _ in rows] == pytest.approx(np.divide(indices, 25), abs=1e-3)
    assert rows[:10] == true_rows(range(10)) and rows[-5:] == true_rows(range(COUNT - 5, COUNT))
    assert omissions.lost == COUNT - len(rows) > 5
    assert read(path, 2)[0] == rows[-6:]


def test_an_avi_written_to_a_pipe_is_whole(tmp_path):
    class Pipe:
        name, write = "pipe.avi", (written := bytearray()).extend

    write_clip(Pipe(), numbered(10), "mpeg4")
    (path := tmp_path / "a.avi").write_bytes(Pipe.written)
    assert read(path)[0] == true_rows(range(10))


def test_a_thinned_recording_keeps_its_length(clip):
    (frame,) = open_source(clip("h264.mp4"), Span(fps=0.001)).frames()
    assert frame.duration == pytest.approx(COUNT / 25)
