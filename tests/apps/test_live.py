"""The Live tab, in a real browser, behind a password."""

import functools
from unittest import mock

import httpx
import numpy as np
import pytest
from playwright.sync_api import expect

from tests.helpers.browser import pixels, press, running_app, unpaint, wait_for_frames
from tests.helpers.clips import COLOURS, quadrant_colours, quadrants
from tests.helpers.feeds import WebCamera
from tests.helpers.paths import COMMAND
from tests.helpers.waiting import eventually

WATCH_CAMERA = """
window.tracks = [];
const open = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
navigator.mediaDevices.getUserMedia = async (wanted) => {
  if (window.isDenied) throw new DOMException("Permission denied", "NotAllowedError");
  const stream = await open(wanted);
  await window.slowness;
  tracks.push(...stream.getTracks());
  return stream;
};
"""
HIDE = """(value) => {
  Object.defineProperty(document, "hidden", { value, configurable: true });
  document.dispatchEvent(new Event("visibilitychange"));
}"""


@pytest.fixture(scope="module")
def camera():
    with WebCamera(quadrants(240, 426)) as camera:
        yield camera


@pytest.fixture(scope="module")
def url(camera, tmp_path_factory):
    """The feed is down when the app starts."""
    options = "--port", "PORT", "--source", camera.url, "--password", "open"
    options += "--allow-host", "surg.example.org"
    with running_app([*COMMAND, "app", *options], tmp_path_factory.mktemp("server")) as address:
        yield address


@pytest.fixture
def live(visit):
    return functools.partial(visit, "Live", WATCH_CAMERA, "open")


def show_feed(page):
    page.get_by_role("button", name="Show http").click()


def test_viewers_share_a_feed_that_stops_and_comes_back(live, camera, url):
    first, second = live(), live()
    show_feed(first)
    expect(first.locator("#rs-live .rs-message")).to_contain_text("No picture yet")
    camera.is_up = True
    unpaint(second)
    show_feed(second)
    for page in first, second:
        wait_for_frames(page, 3)
    assert camera.watchers == 1
    assert np.abs(quadrant_colours(pixels(second, "#rs-live canvas")) - COLOURS).max() < 12

    camera.is_up = False
    expect(first.locator("#rs-live .rs-message")).to_contain_text("The feed has stopped")
    press(first, "Stop")
    expect(first.locator("#rs-live")).to_have_attribute("data-state", "idle")
    camera.is_up = True
    wait_for_frames(second, 3)
    expect(second.locator("#rs-live")).to_have_attribute("data-state", "playing")

    second.context.set_offline(True)
    expect(second.locator("#rs-live")).to_have_attribute("data-state", "stalled")
    eventually(lambda: camera.watchers == 0)  # the app has given up on it
    second.context.set_offline(False)
    expect(second.locator("#rs-live")).to_have_attribute("data-state", "playing")

    second.evaluate(HIDE, True)
    expect(second.locator("#rs-live .rs-message")).to_have_text("Paused while out of view.")
    second.evaluate(HIDE, False)
    expect(second.locator("#rs-live")).to_have_attribute("data-state", "playing")
    second.set_viewport_size({"width": 375, "height": 740})
    button = second.get_by_role("button", name="Show http")
    assert button.evaluate("button => button.scrollWidth <= button.clientWidth")

    second.context.request.post(f"{url}/sign-out")
    expect(second).to_have_title("Sign in to RobustSurg")
    eventually(lambda: camera.watchers == 0)


def test_the_webcam_is_not_mirrored_and_is_released_whenever_it_is_not_shown(live):
    page = live()
    message = page.locator("#rs-live .rs-message")

    def expect_released(count):
        page.wait_for_function(
            "n => tracks.length == n && tracks.every((t) => t.readyState == 'ended')", arg=count
        )

    unpaint(page)
    press(page, "Start the webcam")
    expect(page.locator("#rs-live .rs-unfamiliar")).to_be_visible()
    assert np.abs(quadrant_colours(pixels(page, "#rs-live canvas")) - COLOURS).max() < 30
    page.route("**/camera?*", lambda route: None)  # the app stalls
    expect(message).to_contain_text("This picture is not live")
    page.get_by_role("tab", name="Image").click()
    expect_released(1)
    page.unroute("**/camera?*")

    page.get_by_role("tab", name="Live").click()
    expect(message).to_contain_text("turned off while it was out of view")
    page.evaluate("() => { slowness = new Promise((resolve) => (window.opened = resolve)); }")
    press(page, "Start the webcam")
    expect(message).to_contain_text("Opening the camera")
    press(page, "Stop")
    expect(message).to_be_hidden()
    page.evaluate("opened()")
    expect_released(2)

    press(page, "Start the webcam")
    wait_for_frames(page, 1)
    page.evaluate("tracks.at(-1).stop()")
    expect(message).to_contain_text("unplugged")

    page.evaluate("isDenied = true")
    press(page, "Start the webcam")
    expect(message).to_contain_text("Allow it beside the address bar")
    expect(page.locator("#rs-live")).to_have_attribute("data-state", "failed")


def test_it_answers_to_a_proxys_name_with_a_cookie_for_https_alone(url):
    def sign_in_at(name):
        headers = {"Host": name, "Origin": f"https://{name}", "X-Forwarded-Proto": "https"}
        form = {"password": "open"}
        return httpx.post(f"{url}/sign-in", data=form, headers=headers, trust_env=False)

    assert "Secure" in sign_in_at("surg.example.org").headers["set-cookie"]
    assert sign_in_at("elsewhere.invalid").status_code == 400


def test_the_option_that_its_warnings_name_is_the_apps_too(cli):
    with mock.patch("robustsurg_deploy.apps.server.serve") as serve:
        cli("app", "--no-views")
    assert serve.call_args.args[0].state.site.segmenter.views is False


def test_an_empty_password_is_refused(cli):
    assert "password is empty" in cli("app", "--password", "", status=2).stderr
