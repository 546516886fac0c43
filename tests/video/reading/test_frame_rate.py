import io

import PIL.Image
import pytest
from pydicom import uid

from robustsurg_deploy.support.errors import SettingError
from robustsurg_deploy.video.reading.options import Reading
from robustsurg_deploy.video.reading.sources import open_source
from robustsurg_deploy.video.span import Span
from tests.helpers.clips import numbered, write_clip
from tests.helpers.dicom import write_dicom


def folder(path):
    for number, picture in enumerate(numbered(4)):
        PIL.Image.fromarray(picture).save(path / f"{number}.png")
    return path


def pages(path):
    first, *others = map(PIL.Image.fromarray, numbered(4))
    first.save(path / "a.tif", save_all=True, append_images=others)
    return path / "a.tif"


def bare_jpegs(path):
    return write_clip(path / "a.mjpeg", numbered(4), "mjpeg", pix_fmt="yuvj420p")


def dicom(path, frame_time=None):
    PIL.Image.fromarray(numbered(1)[0]).save(encoded := io.BytesIO(), "JPEG")
    frames = [encoded.getvalue()] * 4
    return write_dicom(path / "a.dcm", uid.JPEGBaseline8Bit, frames, 4, FrameTime=frame_time)


@pytest.mark.parametrize("make", [folder, pages, bare_jpegs, dicom])
def test_frames_without_times_take_the_rate_that_is_given(tmp_path, make):
    path = make(tmp_path)
    assert open_source(path).is_rate_assumed
    source = open_source(path, Span(start=2), reading=Reading(frame_rate=0.5))
    assert [frame.slot for frame in source.frames()] == [(1, 2, 2), (2, 4, 2), (3, 6, 2)]
    assert not source.is_rate_assumed and not source.omissions.notes


@pytest.mark.parametrize(
    "make", [lambda path: write_clip(path / "a.mp4", numbered(4)), lambda path: dicom(path, 40)]
)
def test_a_file_that_states_its_times_keeps_them_and_says_so(tmp_path, make):
    source = open_source(make(tmp_path), reading=Reading(frame_rate=1))
    assert [frame.time for frame in source.frames()] == pytest.approx([0, 0.04, 0.08, 0.12])
    assert "--frame-rate is not used" in source.omissions.notes[0]


def test_one_picture_and_a_bare_stream_with_a_rate_assume_none(tmp_path):
    assert not open_source(folder(tmp_path) / "0.png").is_rate_assumed
    assert not open_source(write_clip(tmp_path / "a.h264", numbered(4), rate=30)).is_rate_assumed


@pytest.mark.parametrize("rate", [0, -1, float("nan"), float("inf")])
def test_an_impossible_rate_is_refused(rate):
    with pytest.raises(SettingError, match="frame rate"):
        Reading(frame_rate=rate)


def test_a_stream_of_arrays_takes_a_rate_and_an_eye(segmenter):
    results = list(segmenter.stream(numbered(2, 96, 256), frame_rate=2, stereo="side-by-side"))
    assert [(each.time, each.mask.shape) for each in results] == [(0, (96, 128)), (0.5, (96, 128))]
