"""HD recordings of each kind are reviewed, and their downloads are the command's."""

import zipfile

import pytest

from robustsurg_deploy import OverlayStyle
from robustsurg_deploy.apps.playback import Playback
from robustsurg_deploy.drawing.overlay import Overlay
from robustsurg_deploy.video.phantom import Phantom
from robustsurg_deploy.video.reading.sources import open_source
from tests.helpers.clips import read_clip, write_clip
from tests.helpers.outputs import contents
from tests.helpers.waiting import eventually

SOURCES = {
    "plain.mp4": {},
    "mjpeg.avi": {"codec": "mjpeg", "pix_fmt": "yuvj422p"},
    "prores.mov": {"codec": "prores", "pix_fmt": "yuv422p10le"},
    "rotated.mp4": {"configure": lambda stream: stream.set_display_rotation(180)},
}


@pytest.fixture(scope="module")
def pictures():
    """The scope's box has odd edges, which 4:2:0 planes cannot have."""
    phantom = Phantom(size=(720, 1280))
    return [phantom.draw(index)[0] for index in range(2)]


@pytest.mark.parametrize("name", SOURCES)
def test_the_review_plays_and_its_files_are_the_commands(name, pictures, segmenter, cli, tmp_path):
    clip = write_clip(tmp_path / name, pictures, **SOURCES[name])
    playback = Playback(segmenter, open_source(clip), OverlayStyle(), tmp_path / "visit")
    eventually(lambda: playback.state != "playing")

    def download(name):
        return playback.downloads.prepare(name, OverlayStyle()).path.result()

    result = playback.review.result(1)
    assert any(edge % 2 for edge in result.box) == (name != "plain.mp4")
    assert Overlay(segmenter.description).video_frame(result).size == (720, 1280)
    assert [each.shape for each in read_clip(download("overlay.mp4"))[1]] == [(720, 1280, 3)] * 2

    outputs = "--masks", tmp_path / "masks", "--report", tmp_path / "report"
    cli("segment", clip, "--backend", "openvino", *outputs)
    with zipfile.ZipFile(download("masks.zip")) as archive:
        masks = {each: archive.read(each) for each in archive.namelist()}
    assert masks == {path.name: content for path, content in contents(tmp_path / "masks").items()}
    for table in "frames.csv", "instruments.csv", "tracks.csv":
        assert download(table).read_text() == (tmp_path / "report" / table).read_text()
