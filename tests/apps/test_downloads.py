"""The app hands out a file only as its record has it."""

import zipfile
from pathlib import Path

import pytest

from robustsurg_deploy import OverlayStyle, Segmenter
from robustsurg_deploy.apps.playback import Playback
from robustsurg_deploy.outputs.places import Place
from robustsurg_deploy.support.errors import InputError
from robustsurg_deploy.video.reading.sources import open_source
from tests.helpers.clips import numbered, read_clip, write_clip
from tests.helpers.outputs import small_clip
from tests.helpers.rooms import lite_tells_views, operation
from tests.helpers.waiting import eventually

pytestmark = pytest.mark.usefixtures("stand_in")


def played(clip):
    """Gives a function that downloads one of the run's files."""
    playback = Playback(Segmenter(), open_source(clip), OverlayStyle(), Path("visit"))
    playback.real_speed = False
    eventually(lambda: playback.state != "playing")

    def download(name, **style):
        return playback.downloads.prepare(name, OverlayStyle(**style)).path.result()

    return download


def test_a_download_is_made_again_if_it_is_damaged_or_the_style_changes():
    download = played(small_clip("op.mp4"))
    download("overlay.mp4").write_bytes(b"")
    assert len(read_clip(download("overlay.mp4"))[0]) == 3
    record = Place(download("overlay.mp4", opacity=1)).record()
    assert (record.state, record.provenance.settings["style"]["opacity"]) == ("finished", 1)


def test_tables_are_given_beside_a_restyled_page_but_not_once_damaged():
    download = played(small_clip("op.mp4"))
    assert "</html>" in download("report.html", opacity=1).read_text("utf-8")
    download("frames.csv").write_bytes(b"")
    with pytest.raises(InputError, match="changed or deleted"):
        download("frames.csv")


def test_the_masks_of_a_cut_off_recording_say_so():
    clip = write_clip(Path("op.mkv"), numbered(20))
    clip.write_bytes(clip.read_bytes()[: clip.stat().st_size // 2])
    download = played(clip)
    with zipfile.ZipFile(download("masks.zip")) as masks:
        assert b"cut off" in masks.read("PARTIAL.txt")
    assert download("frames.csv").read_text().startswith("index,")


def test_the_cleaned_video_lacks_the_room_and_has_a_sheet():
    with lite_tells_views():
        download = played(operation("op.mp4", rooms=[20]))
        assert "From 0:01.5 to 0:02.6" in download("review.html").read_text("utf-8")
        pictures = read_clip(download("cleaned.mp4"))[1]
    assert len(pictures) == 29
    assert all(picture[..., 0].mean() > picture[..., 2].mean() for picture in pictures)


def test_a_recording_of_a_room_has_no_cleaned_video():
    with lite_tells_views():
        download = played(operation("op.mp4", 3, rooms=range(3)))
        with pytest.raises(InputError, match="none can be shared"):
            download("cleaned.mp4")
