"""The app and the report in Firefox. The other browser tests use Chromium."""

import PIL.Image
import pytest

from robustsurg_deploy.sharing.tags import recording_tag
from tests.helpers.app import PHANTOM
from tests.helpers.browser import running_app
from tests.helpers.clips import write_clip
from tests.helpers.firefox import FIREFOX, firefox
from tests.helpers.paths import COMMAND
from tests.helpers.prerequisites import require
from tests.helpers.waiting import eventually


@pytest.fixture(scope="module")
def profile(tmp_path_factory):
    return tmp_path_factory.mktemp("firefox")


@pytest.fixture(scope="module")
def tab(profile):
    require(FIREFOX, "needs the firefox program on PATH")
    with firefox(profile) as tab:
        yield tab


def test_a_recording_is_reviewed_corrected_and_kept(tab, profile, tmp_path):
    clip = write_clip(tmp_path / "a.mp4", [PHANTOM] * 5)
    PIL.Image.fromarray(PHANTOM).save(tmp_path / "frame.png")
    with running_app([*COMMAND, "app", "--port", "PORT", "--password", "open"], tmp_path) as url:
        tab.goto(url)
        tab.enter("#password", "open")
        tab.choose("#rs-video input[type=file]", clip)
        tab.wait_for_text(".rs-transport output", "frame 0")
        tab.click("[data-act=forward]")
        tab.wait_for_text(".rs-transport output", "frame 1")
        tab.wait("#rs-video .rs-view", "e.getBoundingClientRect().bottom <= innerHeight")

        tab.click("#rs-video canvas", x=200, y=110)  # on the instrument at the lower right
        tab.enter("dialog input", "scissors")
        tab.wait_for_text(".rs-timeline", "scissors")
        tab.send("browsingContext.reload", wait="complete")
        tab.wait_for_text(".rs-timeline", "scissors")
        tab.wait_for_text(".rs-transport output", "frame 1")
        tab.click(".rs-downloads button", "Tracks")
        table = profile / f"{recording_tag(clip)}-tracks.csv"
        eventually(lambda: table.exists() and "scissors" in table.read_text())

        tab.click("[role=tab]", "Image")
        tab.choose("#rs-image input[type=file]", tmp_path / "frame.png")
        tab.wait_for_text(".rs-areas", "gallbladder")
        tab.click("button", "Clear")
        tab.click("dialog button", "Delete them")
        tab.wait("#rs-image[data-state=idle]")


def test_a_report_finds_its_video_and_steps_through_it(tab, cli, tmp_path):
    clip = write_clip(tmp_path / "a.mp4", [PHANTOM] * 5)
    cli("segment", clip, "-o", tmp_path / "overlay.mp4", "--report", tmp_path / "report")
    tab.goto((tmp_path / "report/report.html").as_uri())
    tab.click("[data-step]", "+1")
    tab.wait_for_text("output", "0.04 s")
