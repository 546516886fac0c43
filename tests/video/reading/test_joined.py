from pathlib import Path

import av
import numpy as np
import pytest

from robustsurg_deploy.support.errors import InputError, SettingError
from robustsurg_deploy.video.phantom import Phantom
from robustsurg_deploy.video.reading.joined import in_recorded_order
from robustsurg_deploy.video.reading.sources import open_source
from robustsurg_deploy.video.sound import sound_of
from robustsurg_deploy.video.source import CutOffError
from robustsurg_deploy.video.span import Span
from robustsurg_deploy.video.writing.writer import VideoWriter
from tests.helpers.clips import number_of, numbered, write_clip

PICTURES = numbered(30)


def split(folder, suffixes=("mp4",) * 3, **options):
    return [
        write_clip(folder / f"part{n}.{suffix}", PICTURES[10 * n :][:10], **options)
        for n, suffix in enumerate(suffixes)
    ]


def listed(source):
    return [
        (f.index, round(f.time, 3), round(f.duration, 3), number_of(f.pixels))
        for f in source.frames()
    ]


@pytest.mark.parametrize("span", [Span(), Span(0.3, 0.9), Span(0.85), Span(fps=3)])
def test_the_parts_give_the_frames_of_the_whole(tmp_path, span):
    parts = split(tmp_path, ("mp4", "ts", "mkv"))
    whole = open_source(write_clip(tmp_path / "whole.mp4", PICTURES), span)
    joined = open_source(parts, span)
    assert listed(joined) == listed(whole)
    assert joined.frame_count == whole.frame_count and joined.paths == parts


def test_a_late_start_counts_the_parts_that_it_skips(tmp_path):
    parts = split(tmp_path, stamps=[0, *range(60_000, 60_360, 40)], options={"g": "2"})
    assert listed(open_source(parts, Span(181.02))) == listed(open_source(parts))[-1:]


def test_a_stream_that_was_split_between_key_frames_keeps_its_clock(tmp_path):
    whole = write_clip(
        tmp_path / "whole.ts", PICTURES, options={"g": "5", "bf": "0", "sc_threshold": "0"}
    )
    with av.open(whole) as container:
        cut = [packet.pos for packet in container.demux()][12]
    parts = [tmp_path / "1.ts", tmp_path / "2.ts"]
    parts[0].write_bytes(whole.read_bytes()[:cut])
    parts[1].write_bytes(whole.read_bytes()[cut:])
    joined = open_source(parts)
    assert listed(joined) == [each for each in listed(open_source(whole)) if not 12 <= each[0] < 15]
    assert joined.omissions.notes == ["2.ts: 3 frames before its first key frame are left out"]


def test_a_cut_off_part_costs_only_its_own_frames(tmp_path):
    parts = split(tmp_path, ("mkv",) * 3, options={"bf": "0"})
    parts[1].write_bytes(parts[1].read_bytes()[: parts[1].stat().st_size // 2])
    joined = open_source(parts)
    frames = listed(joined)
    assert frames[-1] == (29, 1.16, 0.04, 29) and len(frames) + joined.omissions.lost == 30
    assert "part1.mkv is cut off" in joined.omissions.notes[-1]
    with pytest.raises(CutOffError):
        listed(open_source(parts[:2]))


def test_a_bad_part_is_refused_before_any_frame(tmp_path):
    parts = split(tmp_path)
    parts[2].write_text("notes")
    with pytest.raises(InputError, match=r"part2\.mp4: not a video"):
        open_source(parts)
    with pytest.raises(SettingError, match="only files"):
        open_source([parts[0], "rtsp://127.0.0.1:1/scope"])


@pytest.mark.parametrize(
    ("given", "taken"),
    [
        ("a1 a10 a2", "a1 a2 a10"),
        ("a10 a1 a2", "a1 a2 a10"),
        ("at2350 at0010", "at2350 at0010"),
        ("start end", "start end"),
    ],
)
def test_only_a_shells_order_is_mended(given, taken):
    paths = in_recorded_order([Path(f"{name}.mp4") for name in given.split()])
    assert [path.stem for path in paths] == taken.split()


def test_each_parts_sound_stays_with_its_picture(tmp_path):
    parts = split(tmp_path, audio_seconds=0.4)
    write_clip(parts[1], PICTURES[10:20])
    joined = open_source(parts)
    writer = VideoWriter(tmp_path / "out.mkv", joined.rate)
    for frame in joined.frames():
        writer.write(frame)
    writer.close(sound_of(joined))
    with av.open(tmp_path / "out.mkv") as container:
        times = np.array([chunk.time for chunk in container.decode(audio=0)])
    assert times[-1] == pytest.approx(1.2, abs=0.06) and not ((times > 0.5) & (times < 0.75)).any()


def test_tracks_and_smoothing_run_on_across_a_join(segmenter, tmp_path):
    pictures = [Phantom(size=(120, 214)).draw(n / 25)[0] for n in range(6)]
    whole, *parts = (
        write_clip(tmp_path / f"{name}.mkv", chosen, "ffv1")
        for name, chosen in (("whole", pictures), ("1", pictures[:3]), ("2", pictures[3:]))
    )
    for one, other in zip(segmenter.stream(whole), segmenter.stream(parts, join=True), strict=True):
        assert one.index == other.index and (one.mask == other.mask).all()
        assert [each.track for each in one.instruments] == [
            each.track for each in other.instruments
        ]
