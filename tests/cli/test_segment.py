import resource
import signal
import subprocess
import time
from fractions import Fraction

import av
import numpy as np
import PIL.Image
import pytest

from robustsurg_deploy import read_masks
from robustsurg_deploy.video.phantom import Phantom
from tests.helpers.clips import (
    COLOURS,
    numbered,
    quadrant_colours,
    quadrants,
    read_clip,
    write_clip,
)
from tests.helpers.paths import COMMAND

UNPAINTED = ("--opacity", "0", "--no-outlines", "--no-legend")


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def clip(tmp_path):
    return write_clip(tmp_path / "in.mp4", numbered(6))


def test_overlay_is_browser_ready_and_masks_are_class_ids(cli, tmp_path, segmenter):
    source = write_clip(tmp_path / "in.mp4", [Phantom(size=(240, 426)).draw(0)[0]] * 3)
    cli("segment", source, "-o", "out.mp4", "--masks", "masks")
    with av.open("out.mp4") as container:
        codec = container.streams.video[0].codec_context
        assert (codec.name, codec.pix_fmt, codec.width, codec.height) == (
            "h264",
            "yuv420p",
            426,
            240,
        )
    content = (tmp_path / "out.mp4").read_bytes()
    assert content.index(b"moov") < content.index(b"mdat") and b"moof" not in content
    assert sorted(p.name for p in tmp_path.rglob("*") if p.is_file()) == [
        ".masks-folder.record.json",
        ".out.mp4.record.json",
        *(f"00000{n}.png" for n in range(3)),
        "in.mp4",
        "mask_classes.json",
        "out.mp4",
    ]
    with PIL.Image.open("masks/000002.png") as mask:
        assert (mask.mode, mask.text) == ("P", {"index": "2", "time": "0.080000"})
        assert (np.array(mask) == list(segmenter.stream(source))[2].mask).mean() > 0.99


def test_the_demo_needs_no_input(cli):
    cli("segment", "--demo", "--end", "0.4")
    assert len(read_clip("demo_overlay.mp4")[0]) == 10


@pytest.mark.parametrize(
    "timing",
    [{"stamps": [3000, 3040, 3130, 3150, 3400, 3440]}, {"rate": Fraction(30000, 1001)}],
    ids=["variable", "29.97"],
)
def test_output_times_match_the_input(cli, tmp_path, timing):
    source = write_clip(tmp_path / "in.mkv", numbered(6), **timing)
    cli("segment", source, "-o", "out.mp4")
    times = np.array(read_clip(source)[0])
    assert read_clip("out.mp4")[0] == pytest.approx(times - times[0], abs=1e-4)
    with av.open("out.mp4") as container:
        assert container.duration / 1e6 == pytest.approx(times[-1] - times[0] + 0.037, abs=0.005)


def test_output_colours_match_the_input(cli, tmp_path):
    cli(
        "segment",
        write_clip(tmp_path / "in.mp4", [quadrants(720, 1280)]),
        "-o",
        "o.mp4",
        *UNPAINTED,
    )
    assert np.abs(quadrant_colours(read_clip("o.mp4")[1][0]) - COLOURS).max() <= 6


def test_non_square_pixels_keep_their_aspect_and_their_mask(cli, tmp_path, segmenter):
    square = Phantom(size=(576, 1024)).draw(0)[0]
    stored = np.array(PIL.Image.fromarray(square).resize((720, 576)))

    def anamorphic(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(64, 45)

    source = write_clip(tmp_path / "in.mp4", [stored] * 2, configure=anamorphic)
    cli("segment", source, "-o", "out.mp4", "--masks", "masks")
    with av.open("out.mp4") as container:
        assert container.streams.video[0].display_aspect_ratio == Fraction(16, 9)
    with PIL.Image.open("masks/000000.png") as mask:
        assert (np.array(mask.resize((1024, 576))) == segmenter(square).mask).mean() > 0.93


@pytest.mark.parametrize(("height", "width"), [(97, 129), (2160, 3840)])
def test_odd_and_4k_sizes(cli, tmp_path, height, width):
    source = write_clip(tmp_path / "in.mkv", [quadrants(height, width)], "ffv1", pix_fmt="yuv444p")
    cli("segment", source, "-o", "out.mp4", "--masks", "masks")
    assert read_clip("out.mp4")[1][0].shape[:2] == (height + height % 2, width + width % 2)
    with PIL.Image.open("masks/000000.png") as mask:
        assert mask.size == (width, height)


def test_frames_of_changing_size_fill_one_video(cli, tmp_path):
    (tmp_path / "frames").mkdir()
    for index, width in enumerate([128, 300]):
        PIL.Image.fromarray(quadrants(96, width)).save(f"frames/{index}.png")
    cli("segment", "frames", "-o", "out.mp4", "--masks", "masks")
    assert [picture.shape for picture in read_clip("out.mp4")[1]] == [(96, 128, 3)] * 2
    with PIL.Image.open("masks/000001.png") as mask:
        assert mask.size == (300, 96)


def test_one_image_gives_one_picture(cli):
    PIL.Image.fromarray(quadrants()).save("still.jpg")
    cli("segment", "still.jpg")
    with PIL.Image.open("still_overlay.png") as picture:
        assert picture.size == (128, 96)


def test_audio_and_tags_stay_out_unless_audio_is_asked_for(cli, tmp_path):
    tags = {"title": "patient 1234"}
    source = write_clip(tmp_path / "in.mp4", numbered(50), audio_seconds=2, tags=tags)
    cli("segment", source, "-o", "silent.mp4", "--end", "0.2")
    cli("segment", source, "-o", "sound.mp4", "--keep-audio", "--start", "1", "--end", "1.6")
    with av.open("silent.mp4") as silent, av.open("sound.mp4") as sound:
        assert not silent.streams.audio
        assert "title" not in silent.metadata | sound.metadata
        samples = np.concatenate([frame.to_ndarray()[0] for frame in sound.decode(audio=0)])
    assert len(samples) / 48000 == pytest.approx(0.6, abs=0.07) and samples.std() > 0.1


def test_outputs_never_replace_the_input_or_earlier_work(cli, refusal, clip, tmp_path):
    before = clip.read_bytes()
    (tmp_path / "link.mp4").symlink_to(clip)
    assert "is the input" in refusal("segment", clip, "-o", "link.mp4", "--overwrite")
    assert clip.read_bytes() == before
    cli("segment", clip, "-o", "out.mp4", "--masks", "masks")
    assert "--overwrite" in refusal("segment", clip, "-o", "out.mp4")
    assert "--overwrite" in refusal("segment", clip, "--masks", "masks")
    (tmp_path / "masks" / "notes.txt").write_text("mine")
    cli("segment", clip, "-o", "out.mp4", "--masks", "masks", "--overwrite", "--end", "0.08")
    assert len(read_clip("out.mp4")[0]) == 2
    names = sorted(path.name for path in tmp_path.glob("masks/[!.]*"))
    assert names == ["000000.png", "000001.png", "mask_classes.json", "notes.txt"]
    assert not list(tmp_path.glob("*partial*"))


def test_bad_settings_get_one_line_and_write_nothing(refusal, clip, tmp_path):
    assert "liver" in refusal("segment", clip, "--classes", "spleen")
    assert "openvino" in refusal("segment", clip, "--backend", "quantum", status=2)
    assert "not a model file" in refusal("segment", clip, "--model", clip)
    assert ".mp4" in refusal("segment", clip, "-o", "out.gif")
    assert "no frames" in refusal("segment", clip, "--start", "9")
    for flag, value, word in [
        ("--opacity", "nan", "opacity"),
        ("--start", "abc", "not a time"),
        ("--fps", "nan", "fps"),
        ("--threads", "0", "threads"),
        ("--timeout", "-1", "time-out"),
        ("--keep-audio", "--live", "--keep-audio"),
    ]:
        assert word in refusal("segment", clip, flag, value, status=2)
    assert "[red]x.mp4: no such file" in refusal("segment", "[red]x.mp4")
    assert list(tmp_path.iterdir()) == [clip]


def test_a_cut_off_input_keeps_what_decoded_and_never_replaces_finished_work(cli, clip, tmp_path):
    cut = write_clip(tmp_path / "cut.mkv", numbered(40))
    cut.write_bytes(cut.read_bytes()[: cut.stat().st_size // 2])
    assert "cut off" in cli("segment", cut, "-o", "a.mp4", "--masks", "masks", status=1).stderr
    assert len(read_clip("a.mp4")[0]) == len(list(tmp_path.glob("masks/*.png"))) > 8
    for marker in "a.mp4.PARTIAL.txt", "masks/PARTIAL.txt":
        assert "cut off" in (tmp_path / marker).read_text()
    assert "--overwrite" in cli("segment", clip, "-o", "a.mp4", status=1).stderr
    cli("segment", clip, "-o", "b.mp4")
    cli("segment", cut, "-o", "b.mp4", "--overwrite", status=1)
    assert len(read_clip("b.mp4")[0]) == 6 < len(read_clip("b.partial.mp4")[0])


@pytest.fixture
def long_clip(tmp_path):
    return write_clip(tmp_path / "long.avi", numbered(30) * 100, "mjpeg", pix_fmt="yuvj420p")


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_what_was_written_plays_after_a_signal(long_clip, tmp_path, stop):
    command = [*COMMAND, "segment", long_clip, "-o", "out.mp4", "--masks", "masks.mkv"]
    command += ["--report", "report"]
    table = tmp_path / "report/frames.csv"
    with subprocess.Popen(command, stderr=subprocess.PIPE) as process:
        while process.poll() is None and not (
            table.exists() and table.read_text().count("\n") > 70
        ):
            time.sleep(0.05)
        process.send_signal(stop)
        assert b"Traceback" not in process.communicate(timeout=60)[1]
    assert process.returncode == (-stop if stop == signal.SIGKILL else 130)
    assert 20 < len(read_clip("out.mp4")[0]) < 3000
    assert [each.index for each in read_masks("masks.mkv")][:30] == list(range(30))
    assert len(list(tmp_path.glob("*.PARTIAL.txt"))) == 2


def test_what_was_written_plays_after_the_disk_fills(long_clip, tmp_path):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))

    command = [*COMMAND, "segment", long_clip, "-o", "out.mp4"]
    ended = subprocess.run(command, capture_output=True, text=True, preexec_fn=limit_file_size)
    assert ended.returncode == 1 and "Traceback" not in ended.stderr
    assert "too large" in ended.stderr
    with av.open("out.mp4") as container:
        assert len([frame for frame, _ in zip(container.decode(), range(12), strict=False)]) == 12
    assert (tmp_path / "out.mp4.PARTIAL.txt").exists()
