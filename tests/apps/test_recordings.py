"""The Video and Image tabs, in a real browser."""

import csv
import zipfile

import numpy as np
import PIL.Image
import pytest
from playwright.sync_api import expect

from robustsurg_deploy.outputs.masks.stored import CLASSES_FILE
from robustsurg_deploy.sharing.tags import recording_tag
from robustsurg_deploy.video.phantom import Phantom
from tests.helpers.app import (
    PHANTOM,
    choose,
    click_picture,
    download,
    expect_state,
    named,
    replace_with,
    save,
)
from tests.helpers.browser import pixels, press, running_app, unpaint, wait_for_frames
from tests.helpers.clips import encoded, numbered, quadrants, read_clip, write_clip
from tests.helpers.paths import COMMAND
from tests.helpers.waiting import eventually

CANVAS = "#rs-video canvas"
# To 0.18 s of 0.8, and one frame on before any answer can have come.
JUMP_AND_STEP = """() => {
  const lane = document.querySelector("[data-start]");
  const { left, width } = lane.getBoundingClientRect();
  lane.dispatchEvent(new MouseEvent("click", { bubbles: true, clientX: left + 0.225 * width }));
  document.querySelector("[data-act=forward]").click();
}"""
DROP = """(button) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File(["text"], "dropped.mp4"));
  button.dispatchEvent(new DragEvent("drop", { bubbles: true, cancelable: true, dataTransfer }));
}"""
CONTRAST = """(element) => {
  const light = (colour) => {
    const linear = colour.match(/[\\d.]+/g).map((value) => ((value / 255 + 0.055) / 1.055) ** 2.4);
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2] + 0.05;
  };
  const { color, backgroundColor } = getComputedStyle(element);
  return light(color) / light(backgroundColor);
}"""


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("server")


@pytest.fixture(scope="module")
def url(scratch):
    with running_app([*COMMAND, "app", "--port", "PORT", "--max-upload-mb", "5"], scratch) as url:
        yield url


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
    expect(page.locator("#rs-video .rs-warning")).to_contain_text("2 of 20 frames")
    expect(page.locator(".rs-table", has_text="Kind")).to_contain_text("Smoothness")

    press(page, "One frame forward")
    expect(position).to_have_text("0:00.04, frame 1")
    page.get_by_role("img", name="gallbladder over time").click()  # in its middle
    eventually(lambda: position.inner_text().endswith(("frame 9", "frame 10")))
    page.evaluate(JUMP_AND_STEP)
    expect(position).to_have_text("0:00.20, frame 5")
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
    expect(page.locator(".rs-timeline")).to_contain_text("cystic duct not seen")

    with zipfile.ZipFile(download(page, "Masks")) as masks:
        assert len(masks.namelist()) == 21
        assert "gallbladder" in masks.read(CLASSES_FILE).decode()


def test_results_stay_until_they_are_cleared(visit, scratch, tmp_path):
    def stored():
        return set(scratch.glob("robustsurg-*/*/*"))

    earlier, page, name = stored(), visit(), "<img src=x onerror=alert(1)>.mp4"
    choose(page, write_clip(tmp_path / "kept.mp4", [PHANTOM] * 5))
    expect_state(page, "finished")
    press(page, "Play the phantom")
    press(page, "Keep them")
    page.get_by_role("button", name="Choose a recording").evaluate(DROP)
    press(page, "Replace them")
    expect(page.locator("#rs-video .rs-refusal")).to_contain_text("dropped.mp4")
    whole = write_clip(tmp_path / "a.mkv", numbered(3)).read_bytes()
    replace_with(page, named("no frame.mkv", whole[:1000]))
    expect(page.locator("#rs-video .rs-refusal")).to_contain_text("no frame.mkv")
    replace_with(page, named(name, b"not a video"))
    expect(page.locator("#rs-video .rs-refusal")).to_have_text(f"{name}: not a video file")
    replace_with(page, named("big.mp4", bytes(6_000_000)))
    expect(page.locator("#rs-video .rs-refusal")).to_contain_text("limit of 5 MB")
    expect_state(page, "finished")
    press(page, "Clear")
    page.keyboard.press("Escape")
    press(page, "One frame forward")
    expect(page.locator(".rs-transport output")).to_contain_text("frame 1")
    page.get_by_label("liver", exact=True).uncheck()
    expect(page.locator(".rs-timeline")).not_to_contain_text("liver")
    page.reload()
    expect(page.locator(".rs-transport output")).to_contain_text("frame 1")
    expect(page.get_by_label("liver", exact=True)).not_to_be_checked()
    expect_state(page, "finished")
    expect(page.locator("#rs-video .rs-name")).to_have_text("kept.mp4")
    assert len(stored() - earlier) == 1  # the results; the upload is gone
    press(page, "Clear")
    press(page, "Delete them")
    expect_state(page, "idle")
    assert not stored() - earlier


def test_a_duplicated_tab_has_a_visit_of_its_own(visit, tmp_path):
    page, clip = visit(), write_clip(tmp_path / "first.mp4", [PHANTOM] * 3)
    choose(page, clip)
    expect_state(page, "finished")
    with page.expect_popup() as opened:
        page.evaluate("void open(location)")  # which copies the tab's storage, as Duplicate does
    choose(opened.value, write_clip(tmp_path / "second.mp4", [quadrants(240, 426)] * 2))
    expect_state(opened.value, "finished")
    press(page, "One frame forward")
    expect(page.locator(".rs-transport output")).to_contain_text("frame 1")
    assert paint_in(pixels(page, CANVAS)) < 40
    table = save(page, "Table")
    assert table.suggested_filename == f"{recording_tag(clip)}-frames.csv"
    assert len(table.path().read_text().splitlines()) == 1 + 3


def test_a_track_is_corrected_by_a_click_and_the_measures_follow(visit, segmenter, tmp_path):
    page = visit()
    choose(page, write_clip(tmp_path / "a.mp4", [PHANTOM] * 6))
    expect_state(page, "finished")
    kinds = page.locator(".rs-table", has_text="Kind").locator("th[scope=row]")
    tracks = page.locator(".rs-table", has_text="Comes in at").locator("th[scope=row]")
    expect(tracks).to_have_count(2)
    first, second = tracks.all_inner_texts()
    before = pixels(page, CANVAS)
    clicked = next(each for each in segmenter(PHANTOM).instruments if each.name in second)

    click_picture(page, *clicked.tip)
    expect(page.get_by_role("dialog")).to_contain_text(f"Correct {second}")
    page.get_by_label("New name").fill("scisors")
    press(page, "Rename")
    expect(page.get_by_role("dialog").get_by_role("status")).to_have_text(
        "'scisors' is not a kind, but nearly 'scissors'; correct its spelling"
    )
    page.get_by_label("New name").fill("<b>sealer")
    press(page, "Rename")
    expect(page.get_by_role("dialog")).to_have_count(0)
    expect(tracks).to_have_text([first, "<b>sealer 2"])
    expect(kinds.filter(has_text="<b>sealer")).to_have_count(1)
    assert np.abs(pixels(page, CANVAS) - before)[clicked.mask].mean() > 5
    with download(page, "Tracks").open() as table:
        assert [row["name"] for row in csv.DictReader(table)][1] == "<b>sealer"

    press(page, "Correct <b>sealer 2")
    press(page, "Merge into it")
    expect(tracks).to_have_text([first])
    press(page, f"Correct {first}")
    press(page, "Drop the track")
    expect(page.locator(".rs-charts")).to_contain_text("No instrument was seen")
    for names in [first], [first, "<b>sealer 2"], [first, second]:
        press(page, "Undo")
        expect(tracks).to_have_text(names)
    eventually(lambda: np.array_equal(pixels(page, CANVAS), before))


def test_hd_that_is_not_4_2_0_plays_and_a_restyled_download_is_no_error(visit, tmp_path):
    page, picture = visit(), Phantom(size=(720, 1280)).draw(0)[0]
    choose(page, write_clip(tmp_path / "a.avi", [picture] * 3, "mjpeg", pix_fmt="yuvj422p"))
    expect_state(page, "finished")
    play_through(page, "frame 2")
    press(page, "Overlay video")
    page.get_by_label("Name instruments").uncheck()
    page.get_by_label("Draw trails").check()
    assert read_clip(download(page, "Overlay video"))[1][2].shape == picture.shape
    expect(page.locator("#rs-video .rs-refusal")).to_be_hidden()

    replace_with(page, write_clip(tmp_path / "planes.mp4", [picture] * 2))
    expect(page.locator("#rs-video .rs-name")).to_have_text("planes.mp4")
    expect_state(page, "finished")
    play_through(page, "frame 1")
    expect(page.locator(CANVAS)).to_have_attribute("width", "1280")  # it plays at half of that


def play_through(page, last):
    press(page, "Play")
    expect(page.locator(".rs-transport output")).to_contain_text(last)
    expect(page.locator("[data-act=toggle]")).to_have_text("Play")


def test_the_picture_its_controls_and_every_message_fit_the_window(visit, tmp_path):
    page = visit()
    whole = write_clip(tmp_path / "a.mkv", numbered(30)).read_bytes()
    choose(page, named("cut.mkv", whole[: len(whole) // 2]))
    expect_state(page, "partial")
    replace_with(page, named("bad.mp4", b"not a video"))
    parts = ".rs-refusal", ".rs-message", ".rs-warning", ".rs-unfamiliar", "canvas"
    for width, height in (1366, 650), (1536, 730), (1920, 950):
        page.set_viewport_size({"width": width, "height": height})
        page.evaluate("scrollTo(0, 0)")
        for part in *parts, ".rs-transport", ".rs-caption":
            expect(page.locator(f"#rs-video {part}").last).to_be_in_viewport(ratio=0.99)
        expect(page.get_by_role("button", name="Stop")).to_be_in_viewport(ratio=0.99)
        assert page.locator(CANVAS).bounding_box()["height"] > height / 3
    assert page.get_by_role("button", name="Choose a recording").evaluate(CONTRAST) >= 4.5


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
    expect(page.locator(".rs-meters dd")).to_have_text(["-", "-"])
    assert save(page, "Table").suggested_filename.endswith("-PARTIAL-frames.csv")
    expect(page.get_by_text("Running on openvino")).to_be_visible()


def test_a_second_recording_replaces_an_upload_and_damage_is_told(visit, tmp_path):
    page, whole = visit(), write_clip(tmp_path / "a.mkv", numbered(30)).read_bytes()
    page.route("**/upload?*slow.mkv*", lambda route: None)  # it never arrives
    choose(page, named("slow.mkv", whole))
    expect(page.locator("#rs-video .rs-message")).to_have_text("Sending slow.mkv: 0%")
    choose(page, named("cut.mkv", whole[: len(whole) // 2]))
    expect_state(page, "partial")
    expect(page.locator("#rs-video .rs-message")).to_contain_text("cut.mkv: cut off")
    expect(page.locator("#rs-video .rs-refusal")).to_be_hidden()


# The Image tab's first answer, that it has no image, is read only once `release` is called.
SLOW_TO_READ = """
const text = Blob.prototype.text;
Blob.prototype.text = async function () {
  const content = await text.call(this);
  const isHeld = content === "{}" && robustsurg.image.isInView && !window.release;
  if (isHeld) await new Promise((resolve) => (window.release = resolve));
  return content;
};
"""


def test_an_image_is_compared_measured_and_saved(visit, segmenter):
    page = visit("Image", SLOW_TO_READ)
    page.wait_for_function("() => Boolean(window.release)")
    page.route("**/image?*large.png*", lambda route: None)
    choose(page, named("large.png", encoded(quadrants())), "image")
    expect_state(page, "uploading", "image")
    page.evaluate("release()")
    assert "large.png" in page.locator("#rs-image .rs-message").text_content()
    choose(page, named("frame.tif", encoded(PHANTOM, "TIFF")), "image")
    expect(page.locator("#rs-image .rs-name")).to_have_text("frame.tif")
    assert np.abs(pixels(page, ".rs-compare canvas >> nth=0") - PHANTOM).mean() < 3
    assert np.abs(pixels(page, ".rs-compare canvas >> nth=1") - PHANTOM).mean() > 10
    page.get_by_label("Before and after").fill("80")
    expect(page.locator(".rs-compare canvas").last).to_have_css(
        "clip-path", "inset(0px 0px 0px 80%)"
    )
    rows = page.locator(".rs-areas li").count()
    expect(page.locator(".rs-areas li").last).to_contain_text("unnamed tissue")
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
    expect(page.locator("#rs-image .rs-refusal")).to_contain_text("PNG, JPEG, BMP, TIFF or WebP")
    expect(page.locator(".rs-areas")).to_be_visible()
    choose(page, named("huge.png", encoded(np.zeros((6000, 8000), bool))), "image")
    expect(page.locator("#rs-image .rs-refusal")).to_contain_text("8192x4320")
    expect_state(page, "finished", "image")
    expect(page.locator("#rs-image .rs-name")).to_have_text("frame.tif")

    choose(page, named("room.png", encoded(quadrants(240, 426))), "image")
    expect(page.locator("#rs-image .rs-message")).to_contain_text("not painted")
    page.set_viewport_size({"width": 1366, "height": 650})
    page.evaluate("scrollTo(0, 0)")
    expect(page.locator("#rs-image .rs-unfamiliar")).to_be_in_viewport(ratio=0.99)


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
