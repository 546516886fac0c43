"""The Video and Image tabs, in a real browser."""

import io
import zipfile

import numpy as np
import PIL.Image
import pytest
from playwright.sync_api import expect

from robustsurg_deploy.outputs.masks.stored import CLASSES_FILE
from robustsurg_deploy.video.phantom import Phantom
from tests.helpers.browser import new_page, pixels, press, running_app, unpaint, wait_for_frames
from tests.helpers.clips import numbered, quadrants, read_clip, write_clip
from tests.helpers.outputs import small_clip
from tests.helpers.paths import COMMAND
from tests.helpers.waiting import eventually

PHANTOM = Phantom(size=(240, 426)).draw(0)[0]
CANVAS = "#rs-video canvas"


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("server")


@pytest.fixture(scope="module")
def url(scratch):
    with running_app([*COMMAND, "app", "--port", "PORT", "--max-upload-mb", "5"], scratch) as url:
        yield url


def choose(page, file, panel="video"):
    page.locator(f"#rs-{panel} input[type=file]").set_input_files(file)


def named(name, content):
    return {"name": name, "mimeType": "application/octet-stream", "buffer": content}


def encoded(picture, kind="PNG"):
    PIL.Image.fromarray(picture).save(content := io.BytesIO(), kind)
    return content.getvalue()


def expect_state(page, state, panel="video"):
    expect(page.locator(f"#rs-{panel}")).to_have_attribute("data-state", state)


def download(page, title, role="button"):
    with page.expect_download() as started:
        page.locator(".rs-downloads:visible").get_by_role(role, name=title, exact=True).click()
    return started.value.path()


def paint_in(picture):
    return np.abs(picture - PHANTOM.astype(int))[40:200].mean()


def test_a_finished_run_is_scrubbed_restyled_and_downloaded_as_shown(visit, tmp_path):
    page = visit()
    choose(
        page, write_clip(tmp_path / "case.wmv", [PHANTOM] * 18 + [quadrants(240, 426)] * 2, "wmv2")
    )
    expect_state(page, "finished")
    position = page.locator(".rs-transport output")
    expect(position).to_have_text("0:00.00, frame 0")
    expect(page.locator(".rs-timeline")).to_contain_text("not usable 2 of 20 frames")
    expect(page.locator(".rs-results .rs-warning")).to_contain_text("2 of 20 frames")
    expect(page.locator(".rs-table", has_text="Kind")).to_contain_text("Smoothness")

    press(page, "One frame forward")
    expect(position).to_have_text("0:00.04, frame 1")
    page.get_by_role("img", name="gallbladder over time").click()  # in its middle
    eventually(lambda: position.inner_text().endswith(("frame 9", "frame 10")))
    page.get_by_label("Frame", exact=True).press("End")
    expect(position).to_have_text("0:00.76, frame 19")
    page.locator(".rs-entries button").first.click()
    expect(position).to_have_text("0:00.00, frame 0")

    assert paint_in(pixels(page, CANVAS)) > 10
    assert paint_in(read_clip(download(page, "Overlay video"))[1][0]) > 10
    unpaint(page)
    eventually(lambda: paint_in(pixels(page, CANVAS)) < 5)
    times, pictures = read_clip(download(page, "Overlay video"))
    assert times[-1] == pytest.approx(0.76) and paint_in(pictures[0]) < 6
    page.get_by_label("liver", exact=True).uncheck()
    expect(page.locator(".rs-timeline")).not_to_contain_text("liver")

    with zipfile.ZipFile(download(page, "Masks")) as masks:
        assert len(masks.namelist()) == 21
        assert "gallbladder" in masks.read(CLASSES_FILE).decode()


def test_results_stay_until_they_are_cleared(visit, scratch, tmp_path):
    def stored():
        return set(scratch.glob("robustsurg-*/*/*"))

    earlier, page, name = stored(), visit(), "<img src=x onerror=alert(1)>.mp4"
    choose(page, write_clip(tmp_path / "kept.mp4", [PHANTOM] * 5))
    expect_state(page, "finished")
    choose(page, named(name, b"not a video"))
    expect(page.locator("#rs-video .rs-refusal")).to_have_text(f"{name}: not a video file")
    choose(page, named("big.mp4", bytes(6_000_000)))
    expect(page.locator("#rs-video .rs-refusal")).to_contain_text("limit of 5 MB")
    expect_state(page, "finished")
    page.get_by_role("tab", name="Live").click()
    press(page, "Start the webcam")
    wait_for_frames(page, 1)
    page.reload()
    expect_state(page, "finished")
    expect(page.locator("#rs-video .rs-name")).to_have_text("kept.mp4")
    assert len(stored() - earlier) == 1  # the results; the upload is gone
    press(page, "Clear")
    expect_state(page, "idle")
    assert not stored() - earlier


def test_play_survives_half_typed_settings_and_a_lost_connection(visit, tmp_path):
    page = visit()
    choose(
        page, write_clip(tmp_path / "long.mp4", [PHANTOM] * 1500, options={"preset": "ultrafast"})
    )
    expect(page.locator("#rs-latency")).to_contain_text("ms")
    for typed in "", ".5", "50":
        page.get_by_label("number input for Opacity").fill(typed)
        wait_for_frames(page, 3)
    assert paint_in(pixels(page, CANVAS)) > 10
    page.context.set_offline(True)
    expect(page.locator("#rs-video .rs-refusal")).to_contain_text("cannot be reached")
    page.context.set_offline(False)
    unpaint(page)
    wait_for_frames(page, 5)
    eventually(lambda: paint_in(pixels(page, CANVAS)) < 4)
    for _ in range(2):
        press(page, "Stop")
        expect_state(page, "partial")
        expect(page.locator("#rs-video .rs-message")).to_contain_text("Stopped after")
    expect(page.locator("#rs-video .rs-refusal")).to_be_hidden()
    expect(page.get_by_text("Running on openvino")).to_be_visible()


def test_a_second_recording_replaces_an_upload_and_damage_is_told(visit, tmp_path):
    page, whole = visit(), write_clip(tmp_path / "a.mkv", numbered(30)).read_bytes()
    page.route("**/recording?*slow.mkv*", lambda route: None)  # it never arrives
    choose(page, named("slow.mkv", whole))
    expect_state(page, "uploading")
    choose(page, named("cut.mkv", whole[: len(whole) // 2]))
    expect_state(page, "partial")
    expect(page.locator("#rs-video .rs-message")).to_contain_text("cut.mkv: cut off")
    expect(page.locator("#rs-video .rs-refusal")).to_be_hidden()


def test_an_image_is_compared_measured_and_saved(visit, segmenter):
    page = visit("Image")
    page.route("**/image?*large.png*", lambda route: None)
    choose(page, named("large.png", encoded(quadrants())), "image")
    expect(page.locator("#rs-image .rs-message")).to_contain_text("large.png")
    choose(page, named("frame.tif", encoded(PHANTOM, "TIFF")), "image")
    expect(page.locator("#rs-image .rs-name")).to_have_text("frame.tif")
    assert np.abs(pixels(page, ".rs-compare canvas >> nth=0") - PHANTOM).mean() < 3
    assert np.abs(pixels(page, ".rs-compare canvas >> nth=1") - PHANTOM).mean() > 10
    page.get_by_label("Before and after").fill("80")
    expect(page.locator(".rs-compare canvas").last).to_have_css(
        "clip-path", "inset(0px 0px 0px 80%)"
    )
    rows = page.locator(".rs-areas li").count()
    page.get_by_label("liver", exact=True).uncheck()
    expect(page.locator(".rs-areas li")).to_have_count(rows - 1)
    name = segmenter(PHANTOM).instruments[0].name.replace("_", " ")
    share = page.locator(".rs-areas li", has_text=name).locator("span").last
    assert 1 < float(share.inner_text().rstrip("%")) < 20
    page.get_by_label("clipper", exact=True).uncheck()
    expect(page.locator(".rs-areas li")).to_have_count(rows - 2)
    assert np.array_equal(PIL.Image.open(download(page, "Mask", "link")), segmenter(PHANTOM).mask)
    assert paint_in(np.array(PIL.Image.open(download(page, "Overlay", "link")))) > 5

    choose(page, named("photo.heic", b"\0\0\0\x18ftypheic" + bytes(99)), "image")
    expect(page.locator("#rs-image .rs-message")).to_contain_text("PNG, JPEG, BMP, TIFF or WebP")
    expect(page.locator(".rs-areas")).to_be_hidden()
    choose(page, named("huge.png", encoded(np.zeros((6000, 8000), bool))), "image")
    expect(page.locator("#rs-image .rs-message")).to_contain_text("8192x4320")


def test_a_phone_can_read_the_results_and_a_keyboard_shows_its_place(visit, tmp_path):
    page = visit(viewport={"width": 375, "height": 740})
    choose(page, write_clip(tmp_path / "a.mp4", [PHANTOM] * 5))
    expect_state(page, "finished")
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    assert page.locator(".rs-lane span").first.bounding_box()["height"] >= 12
    for label in "Frame", "liver", "range slider for Opacity":
        control = page.get_by_label(label, exact=True)
        control.focus()
        page.keyboard.press("Shift+Tab")
        page.keyboard.press("Tab")
        expect(control).to_have_css("outline-width", "3px")
    page.set_viewport_size({"width": 900, "height": 740})
    page.get_by_role("tab", name="About the model").click()
    page.set_viewport_size({"width": 375, "height": 740})
    expect(page.locator("#rs-card td").last).to_have_css("overflow-wrap", "normal")


def test_a_click_in_the_report_moves_the_video_beside_it(browser, cli, tmp_path):
    clip = write_clip(tmp_path / "a.mp4", [PHANTOM] * 25)
    cli("segment", clip, "-o", tmp_path / "overlay.mp4", "--report", tmp_path / "report")
    page = new_page(browser)
    page.goto((tmp_path / "report/report.html").as_uri())
    expect(page.locator("video")).to_be_visible()
    page.get_by_role("img", name="gallbladder over time").click()
    assert page.locator("video").evaluate("v => v.currentTime") == pytest.approx(0.5, abs=0.05)


def test_a_report_plays_only_its_own_overlay(browser, cli, stand_in, tmp_path):
    for name in "ab":
        small_clip(f"archive/{name}.mp4", 25, first=ord(name))
    cli("segment", "archive", "-o", "overlays", "--report", "reports")
    page = new_page(browser)
    page.goto(next(tmp_path.glob("reports/a-*/report.html")).as_uri())
    expect(page.locator("video")).to_be_visible()

    cli("segment", "archive/a.mp4", "-o", "overlay.mp4", "--report", "report")
    cli("segment", "archive/b.mp4", "-o", "overlay.mp4", "--overwrite")
    page.goto((tmp_path / "report/report.html").as_uri())
    expect(page.get_by_role("alert")).to_contain_text("another recording's")
    expect(page.locator("video")).to_be_hidden()
    page.locator("input").set_input_files(small_clip("short.mp4"))
    expect(page.get_by_role("alert")).to_contain_text("not a video of this recording's length")
    page.locator("input").set_input_files(next(tmp_path.glob("overlays/a-*.mp4")))
    expect(page.locator("video")).to_be_visible()
