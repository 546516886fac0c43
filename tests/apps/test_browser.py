import base64
import io
import time
import zipfile

import numpy as np
import PIL.Image
import pytest
from playwright.sync_api import expect

from robustsurg_deploy.video.phantom import Phantom
from tests.support.browser import CHROMIUM, chromium, new_page, press, running_app, wait_for_frames
from tests.support.clips import COLOURS, numbered, quadrant_colours, quadrants, write_clip
from tests.support.paths import COMMAND

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs chromium on PATH")
expect.set_options(timeout=60_000)
PHANTOM = Phantom(size=(240, 426)).draw(0)[0]


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("server")


@pytest.fixture(scope="module")
def url(scratch, tmp_path_factory):
    feed = write_clip(tmp_path_factory.mktemp("feed") / "feed.mp4", [quadrants(240, 426)] * 1000)
    options = "--port", "PORT", "--source", feed, "--max-upload-mb", "5"
    with running_app([*COMMAND, "app", *options], scratch) as address:
        yield address


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    camera = tmp_path_factory.mktemp("camera") / "camera.y4m"
    with chromium(write_clip(camera, [quadrants(480, 854)] * 2, "rawvideo")) as launched:
        yield launched


@pytest.fixture
def visit(browser, url):
    """Opens pages, and checks afterwards that none asked another host or threw."""
    pages, faults = [], []

    def note_request(request):
        if not request.url.startswith((url, "blob:", "data:")):
            faults.append(request.url)

    def open_page():
        pages.append(page := new_page(browser))
        page.on("request", note_request)
        page.on("pageerror", faults.append)
        page.goto(url)
        expect(page.get_by_text("Research use only. Not a medical device.")).to_be_visible()
        return page

    yield open_page
    for page in pages:
        page.goto("about:blank")
        page.close()
    assert not faults


def pixels(page, selector):
    encoded = page.locator(selector).evaluate("canvas => canvas.toDataURL()").partition(",")[2]
    return np.array(PIL.Image.open(io.BytesIO(base64.b64decode(encoded))).convert("RGB"), int)


def unpaint(page):
    page.get_by_label("Draw edges").uncheck()
    page.get_by_label("number input for Opacity").fill("0")


def stored_files(scratch):
    return [path for path in scratch.glob("robustsurg-*/**/*") if path.is_file()]


def test_a_format_browsers_cannot_play_gives_video_timeline_and_downloads(visit, scratch, tmp_path):
    page = visit()
    upload = write_clip(tmp_path / "case.wmv", [PHANTOM] * 20, "wmv2")
    page.locator("#rs-video input").set_input_files(upload)
    expect(page.locator("#rs-video video")).to_be_visible()
    assert page.locator("#rs-video video").evaluate("v => v.duration") == pytest.approx(
        0.8, abs=0.01
    )
    expect(page.locator(".rs-timeline svg")).to_contain_text("gallbladder")
    with page.expect_download() as download:
        page.get_by_role("link", name="Masks").click()
    assert len(zipfile.ZipFile(download.value.path()).namelist()) == 20
    assert {path.stem for path in stored_files(scratch)} == {
        *("overlay", "masks", "report", "frames", "summary")  # the upload is already gone
    }
    page.goto("about:blank")
    deadline = time.monotonic() + 30
    while stored_files(scratch):
        assert time.monotonic() < deadline
        time.sleep(0.1)


def test_the_phantom_plays_with_meters_and_stop_keeps_what_was_done(visit):
    page = visit()
    press(page, "Play the phantom")
    expect(page.locator("#rs-latency")).to_contain_text("ms")
    press(page, "Stop")
    expect(page.locator("#rs-video .rs-message")).to_contain_text("Stopped after")
    expect(page.locator("#rs-video video")).to_be_visible()
    assert page.locator("#rs-video video").evaluate("v => v.duration") < 8
    expect(page.get_by_text("Running on openvino")).to_be_visible()


def test_two_visitors_see_their_own_frames_and_settings_apply_while_playing(visit, tmp_path):
    first, second = visit(), visit()
    first.locator("#rs-video input").set_input_files(
        write_clip(tmp_path / "a.mp4", [PHANTOM] * 750)
    )
    second.get_by_role("tab", name="Live").click()
    unpaint(second)
    press(second, "Show feed.mp4")
    for page in first, second:
        wait_for_frames(page, 3)
    assert np.abs(quadrant_colours(pixels(second, "#rs-live canvas")) - COLOURS).max() < 12
    assert np.abs(pixels(first, "#rs-video canvas") - PHANTOM)[40:200].mean() > 10
    unpaint(first)
    wait_for_frames(first, 10)
    assert np.abs(pixels(first, "#rs-video canvas") - PHANTOM)[40:200].mean() < 4


def test_the_webcam_is_not_mirrored_and_unfamiliar_footage_is_flagged(visit):
    page = visit()
    page.get_by_role("tab", name="Live").click()
    unpaint(page)
    press(page, "Start the webcam")
    expect(page.locator("#rs-live .rs-warning")).to_be_visible()
    assert np.abs(quadrant_colours(pixels(page, "#rs-live canvas")) - COLOURS).max() < 30


def test_an_image_gets_a_slider_and_areas_that_follow_the_switches(visit, tmp_path):
    page = visit()
    PIL.Image.fromarray(PHANTOM).save(tmp_path / "frame.tif")
    page.get_by_role("tab", name="Image").click()
    page.locator("#rs-image input[type=file]").set_input_files(tmp_path / "frame.tif")
    expect(page.locator(".rs-areas li")).to_have_count(7)
    assert np.abs(pixels(page, ".rs-compare canvas >> nth=0") - PHANTOM).mean() < 3
    assert np.abs(pixels(page, ".rs-compare canvas >> nth=1") - PHANTOM).mean() > 10
    page.get_by_label("Before and after").fill("80")
    expect(page.locator(".rs-compare canvas").last).to_have_css(
        "clip-path", "inset(0px 0px 0px 80%)"
    )
    page.get_by_label("liver", exact=True).uncheck()
    expect(page.locator(".rs-areas li")).to_have_count(6)


def test_bad_uploads_get_a_plain_message_and_names_stay_text(visit, scratch, tmp_path):
    page, name = visit(), "<img src=x onerror=alert(1)>.mp4"
    message, picker = page.locator("#rs-video .rs-message"), page.locator("#rs-video input")
    picker.set_input_files({"name": name, "mimeType": "video/mp4", "buffer": b"not a video"})
    expect(message).to_have_text(f"{name}: not a video file")
    picker.set_input_files({"name": "big.mp4", "mimeType": "video/mp4", "buffer": bytes(6_000_000)})
    expect(message).to_contain_text("limit of 5 MB")
    whole = write_clip(tmp_path / "a.mkv", numbered(30)).read_bytes()
    picker.set_input_files(
        {"name": "cut.mkv", "mimeType": "video/x", "buffer": whole[: len(whole) // 2]}
    )
    expect(message).to_contain_text("cut.mkv: cut off")
