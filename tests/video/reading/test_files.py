import subprocess
import zlib
from fractions import Fraction

import av
import cv2
import numpy as np
import PIL.Image
import pytest

from robustsurg_deploy.support.errors import InputError
from robustsurg_deploy.video.reading.sources import open_source
from robustsurg_deploy.video.source import CutOffError
from robustsurg_deploy.video.span import Span
from tests.helpers import clips
from tests.helpers.clips import (
    COLOURS,
    number_of,
    numbered,
    quadrant_colours,
    quadrants,
    write_clip,
)
from tests.helpers.paths import COMMAND

FORMATS = [
    ("mp4", "libx264"),
    ("mov", "libx264"),
    ("mkv", "libx264"),
    ("avi", "mpeg4"),
    ("ts", "libx264"),
    ("mpg", "mpeg2video"),
    ("wmv", "wmv2"),
    ("webm", "libvpx"),
]


def frames_of(path, **span):
    return list(open_source(path, Span(**span)).frames())


@pytest.mark.parametrize(("suffix", "codec"), [*FORMATS, ("h264", "libx264")])
def test_every_container_gives_every_frame_at_its_time(tmp_path, suffix, codec):
    frames = frames_of(write_clip(tmp_path / f"a.{suffix}", numbered(12), codec))
    assert [number_of(frame.pixels) for frame in frames] == list(range(12))
    assert [frame.index for frame in frames] == list(range(12))
    assert [frame.time for frame in frames] == pytest.approx(np.arange(12) / 25, abs=2e-3)


@pytest.mark.parametrize(("suffix", "codec"), FORMATS)
def test_a_part_keeps_the_sources_indices_and_times(tmp_path, suffix, codec):
    path = write_clip(tmp_path / f"a.{suffix}", numbered(50), codec, options={"g": "8"})
    frames = frames_of(path, start=1, end=1.8, fps=5)
    assert [number_of(f.pixels) for f in frames] == [f.index for f in frames] == [25, 30, 35, 40]
    assert [frame.time for frame in frames] == pytest.approx([1, 1.2, 1.4, 1.6], abs=2e-3)


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts"])
def test_a_late_start_and_uneven_times_are_kept_and_not_taken_for_a_cut(tmp_path, suffix):
    stamps = [5000, 5040, 5130, 5150, 5400, 5440]
    frames = frames_of(write_clip(tmp_path / f"a.{suffix}", numbered(6), stamps=stamps))
    assert [frame.time for frame in frames] == pytest.approx([0, 0.04, 0.13, 0.15, 0.4, 0.44])


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
def test_sound_that_outlasts_the_picture_is_not_a_cut(tmp_path, suffix):
    assert len(frames_of(write_clip(tmp_path / f"a.{suffix}", numbered(5), audio_seconds=2))) == 5


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_rotation_is_applied_once(tmp_path, degrees):
    stored = np.ascontiguousarray(np.rot90(quadrants(), -degrees // 90))
    path = write_clip(
        tmp_path / "a.mp4", [stored], configure=lambda stream: stream.set_display_rotation(degrees)
    )
    (frame,) = frames_of(path)
    assert frame.pixels.shape == (96, 128, 3)
    assert np.abs(quadrant_colours(frame.pixels) - COLOURS).max() <= 5


def test_interlaced_video_loses_its_combs_and_keeps_its_count(tmp_path):
    pictures = np.zeros((8, 96, 128, 3), np.uint8)
    for index, picture in enumerate(pictures):  # a bar that moves between the two fields
        picture[0::2, 12 * index : 12 * index + 20] = 255
        picture[1::2, 12 * index + 6 : 12 * index + 26] = 255
    options = {"x264-params": "interlaced=1:tff=1"}
    frames = frames_of(write_clip(tmp_path / "a.mp4", list(pictures), options=options))
    assert [frame.time for frame in frames] == pytest.approx(np.arange(8) / 25)

    def comb(picture):
        return np.abs(np.diff(picture.astype(int), axis=0)).mean()

    assert comb(frames[4].pixels) < comb(pictures[4]) / 5


@pytest.mark.parametrize("pix_fmt", ["yuv420p", "yuv420p10le"])
@pytest.mark.parametrize(("matrix", "tag"), [("ITU601", 6), ("ITU709", 1)])
@pytest.mark.parametrize(("levels", "range_tag"), [("MPEG", 1), ("JPEG", 2)])
def test_colours_survive_every_matrix_and_range(tmp_path, pix_fmt, matrix, tag, levels, range_tag):
    def configure(stream):
        stream.codec_context.colorspace, stream.codec_context.color_range = tag, range_tag

    convert = {"dst_colorspace": matrix, "dst_color_range": levels}
    path = write_clip(
        tmp_path / "a.mkv", [quadrants()], pix_fmt=pix_fmt, convert=convert, configure=configure
    )
    assert np.abs(quadrant_colours(frames_of(path)[0].pixels) - COLOURS).max() <= 4


def test_grey_video_becomes_grey_rgb(tmp_path):
    grey = np.full((96, 128, 3), 90, np.uint8)
    (frame,) = frames_of(write_clip(tmp_path / "a.mkv", [grey], "ffv1", pix_fmt="gray"))
    assert np.abs(frame.pixels.astype(int) - 90).max() <= 2


def test_a_size_change_and_a_restarted_clock_carry_on(tmp_path):
    parts = [write_clip(tmp_path / f"{w}.ts", numbered(6, 96, w)).read_bytes() for w in (128, 192)]
    (tmp_path / "joined.ts").write_bytes(b"".join(parts))
    frames = frames_of(tmp_path / "joined.ts")
    assert [frame.pixels.shape[1] for frame in frames] == [128] * 6 + [192] * 6
    assert [frame.time for frame in frames] == pytest.approx(np.arange(12) / 25)


def test_a_folder_is_read_in_natural_order_in_any_mode(tmp_path):
    def flat(level, channels):
        return PIL.Image.fromarray(np.full((8, 8, channels), level, np.uint8))

    flat(10, 3).convert("RGBA").save(tmp_path / "frame_2.png")
    flat(20, 3).save(tmp_path / "Frame_10.BMP")
    PIL.Image.fromarray(np.full((8, 8), 30 * 257, np.uint16)).save(tmp_path / "frame_11.png")
    for stray in "notes.txt", "._frame_2.png", "Thumbs.db":
        (tmp_path / stray).write_text("stray")
    assert [frame.pixels[0, 0].tolist() for frame in frames_of(tmp_path)] == [
        [level] * 3 for level in (10, 20, 30)
    ]


@pytest.mark.parametrize(("suffix", "codec"), [FORMATS[0], FORMATS[2], FORMATS[3], FORMATS[7]])
def test_a_cut_off_file_gives_its_frames_and_then_says_so(tmp_path, suffix, codec):
    index_first = {"movflags": "faststart"} if suffix == "mp4" else {}
    path = write_clip(tmp_path / f"a.{suffix}", numbered(50), codec, container_options=index_first)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    frames = []
    with pytest.raises(CutOffError, match=rf"a\.{suffix}: cut off"):
        for frame in open_source(path).frames():
            frames.append(frame)
    assert 10 < len(frames) < 40


def test_unreadable_files_name_the_cause(tmp_path):
    (tmp_path / "empty.mp4").touch()
    (tmp_path / "notes.txt").write_text("not a video\n" * 500)
    whole = write_clip(tmp_path / "whole.mp4", numbered(20)).read_bytes()
    (tmp_path / "unfinished.mp4").write_bytes(whole[: len(whole) // 2])
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile whole.mp4\n")
    with av.open(str(tmp_path / "sound.mp4"), "w") as container:
        clips.write_tone(container, container.add_stream("aac", 48000, layout="mono"), 0.2)
    causes = {
        "empty.mp4": "empty",
        "notes.txt": "not a video",
        "list.mp4": "not a video",
        "unfinished.mp4": "no index",
        "sound.mp4": "only audio",
        "absent.mp4": "no such file",
    }
    for name, cause in causes.items():
        with pytest.raises(InputError, match=f"{name}: .*{cause}"):
            open_source(tmp_path / name)


def test_limits_on_frame_size_and_stream_count(tmp_path):
    with pytest.raises(InputError, match="8200x16 is past"):
        open_source(write_clip(tmp_path / "wide.mkv", [quadrants(16, 8200)], "ffv1"))
    with av.open(str(tmp_path / "many.mkv"), "w") as container:
        streams = [container.add_stream("ffv1", 25, width=16, height=16) for _ in range(65)]
        for stream in streams:
            container.mux(stream.encode(av.VideoFrame(16, 16)) + stream.encode(None))
    with pytest.raises(InputError, match="65 streams"):
        open_source(tmp_path / "many.mkv")


def test_a_name_that_looks_like_a_protocol_is_a_file(tmp_path, monkeypatch):
    write_clip(tmp_path / "a.mp4", numbered(2), rate=Fraction(30000, 1001))
    (tmp_path / "a.mp4").rename(tmp_path / "case:12 é.mp4")
    monkeypatch.chdir(tmp_path)
    assert frames_of("case:12 é.mp4")[1].time == pytest.approx(1001 / 30000)


def test_tags_that_are_not_utf8_do_not_stop_a_file(tmp_path):
    path = write_clip(tmp_path / "a.avi", numbered(2), "mpeg4", tags={"title": "Sxxl 3"})
    path.write_bytes(path.read_bytes().replace(b"Sxxl", b"S\xe4\xe4l"))
    assert len(frames_of(path)) == 2


@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
@pytest.mark.parametrize(("hflip", "vflip"), [(True, False), (False, True)])
def test_a_matrix_that_mirrors_is_applied(tmp_path, degrees, hflip, vflip):
    def configure(stream):
        stream.set_display_rotation(degrees, hflip=hflip, vflip=vflip)

    (frame,) = frames_of(write_clip(tmp_path / "a.mp4", [quadrants()], configure=configure))
    shown = np.rot90(quadrants(), degrees // 90)[:: -1 if vflip else 1, :: -1 if hflip else 1]
    assert np.abs(quadrant_colours(frame.pixels) - quadrant_colours(shown)).max() <= 5


def test_a_second_track_is_noted(tmp_path):
    with av.open(str(tmp_path / "two.mkv"), "w") as container:
        for stream in [container.add_stream("ffv1", 25, width=16, height=16) for _ in range(2)]:
            container.mux(stream.encode(av.VideoFrame(16, 16)) + stream.encode(None))
    assert "2 video tracks" in open_source(tmp_path / "two.mkv").omissions.notes[0]


def test_every_page_of_a_file_is_a_frame_but_a_folder_notes_them(tmp_path):
    first, *rest = map(PIL.Image.fromarray, numbered(10))
    first.save(tmp_path / "a.tif", save_all=True, append_images=rest)
    assert [number_of(frame.pixels) for frame in frames_of(tmp_path / "a.tif")] == list(range(10))
    folder = open_source(tmp_path)
    assert len(list(folder.frames())) == 1 and "pages" in folder.omissions.notes[0]


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("shift", [0, 4])
def test_twelve_bits_in_a_png_are_scaled_by_the_stated_depth(tmp_path, channels, shift):
    content = cv2.imencode(".png", np.full((8, 8, channels), 2056 << shift, np.uint16))[1].tobytes()
    chunk = b"sBIT" + bytes([12] * channels)
    chunk = channels.to_bytes(4) + chunk + zlib.crc32(chunk).to_bytes(4)
    (tmp_path / "a.png").write_bytes(content[:33] + chunk + content[33:])
    assert (frames_of(tmp_path / "a.png")[0].pixels == 128).all()


def test_twelve_bits_in_a_tiff_are_scaled_by_the_stated_depth(tmp_path):
    grey = PIL.Image.fromarray(np.full((8, 8), 2056, np.uint16))
    grey.save(tmp_path / "a.tif", tiffinfo={281: 4095})
    assert (frames_of(tmp_path / "a.tif")[0].pixels == 128).all()


def test_reading_and_writing_print_no_warning_of_a_librarys(tmp_path):
    clip, outputs = write_clip(tmp_path / "a.mp4", numbered(2)), ["-o", "b.mkv", "--masks", "m.mkv"]
    ended = subprocess.run(
        [*COMMAND, "segment", clip, *outputs], cwd=tmp_path, capture_output=True, text=True
    )
    assert ended.returncode == 0 and "Warning" not in ended.stderr
