"""The report's own page, in a real browser."""

import pytest
from playwright.sync_api import expect

from robustsurg_deploy.sharing.tags import recording_tag
from tests.helpers.app import PHANTOM, named
from tests.helpers.browser import new_page, press
from tests.helpers.clips import write_clip
from tests.helpers.outputs import small_clip


def test_a_click_in_the_report_moves_the_video_beside_it(browser, cli, tmp_path):
    clip = write_clip(tmp_path / "a.mp4", [PHANTOM] * 25)
    cli("segment", clip, "-o", tmp_path / "overlay.mp4", "--report", tmp_path / "report")
    page = new_page(browser)
    page.goto((tmp_path / "report/report.html").as_uri())
    expect(page.locator("video")).to_be_visible()
    page.get_by_role("img", name="gallbladder over time").click()
    assert page.locator("video").evaluate("v => v.currentTime") == pytest.approx(0.5, abs=0.05)

    def frame_after(button):
        press(page, button)
        return int(25 * page.locator("video").evaluate("v => v.currentTime"))

    page.locator(".rs-entries button").first.click()
    steps = ["One frame back", "One frame forward", "One frame forward", "One frame back"]
    assert list(map(frame_after, steps)) == [0, 1, 2, 1]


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

    def choose_download_of(name):
        tag = recording_tag(tmp_path / f"archive/{name}.mp4")
        overlay = next(tmp_path.glob(f"overlays/{name}-*.mp4")).read_bytes()
        page.locator("input").set_input_files(named(f"{tag}-overlay.mp4", overlay))

    choose_download_of("b")
    expect(page.get_by_role("alert")).to_have_text("That video is another recording's.")
    choose_download_of("a")
    expect(page.locator("video")).to_be_visible()
