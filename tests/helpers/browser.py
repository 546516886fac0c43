"""A server in its own process, and headless Chromium. benchmarks/ uses these too."""

import base64
import contextlib
import io
import os
import shutil
import subprocess

import numpy as np
import PIL.Image
from playwright.sync_api import sync_playwright

from tests.helpers.feeds import free_port, wait_for_port
from tests.helpers.proxies import NAME

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
QUIET += [f"--host-resolver-rules=MAP {NAME} 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
QUIET += ["--no-proxy-server"]
RECORD_FRAMES = """
window.shown = [];
document.addEventListener("robustsurg:frame", (e) => shown.push([performance.now(), e.detail.lag]));
"""


@contextlib.contextmanager
def running_app(command, scratch):
    """Yields the URL. The app's temporary files go to `scratch`; it finds no ffmpeg program."""
    port = free_port()
    environment = os.environ | {"TMPDIR": str(scratch), "GRADIO_SERVER_PORT": str(port), "PATH": ""}
    arguments = [str(each).replace("PORT", str(port)) for each in command]
    with subprocess.Popen(arguments, env=environment, cwd=scratch) as server:
        try:
            wait_for_port(port, server)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.terminate()


@contextlib.contextmanager
def chromium(camera_file):
    """`camera_file` is a .y4m that plays as the webcam."""
    camera = ["--use-fake-ui-for-media-stream", "--use-fake-device-for-media-stream"]
    camera.append(f"--use-file-for-fake-video-capture={camera_file}")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET + camera)


def new_page(browser, **options):
    """In a context of its own, where `page.context.new_page()` opens another tab."""
    context = browser.new_context(**{"viewport": {"width": 1280, "height": 900}} | options)
    context.set_default_timeout(60_000)
    context.add_init_script(RECORD_FRAMES)
    return context.new_page()


def press(page, name):
    page.get_by_role("button", name=name, exact=True).locator("visible=true").click()


def sign_in(page, password):
    page.get_by_label("Password").fill(password)
    page.keyboard.press("Enter")


def wait_for_frames(page, count):
    total = page.evaluate("shown.length") + count
    page.wait_for_function("n => shown.length >= n", arg=total)


def pixels(page, selector):
    data_url = page.locator(selector).evaluate("canvas => canvas.toDataURL()")
    content = base64.b64decode(data_url.partition(",")[2])
    picture = PIL.Image.open(io.BytesIO(content))
    return np.array(picture.convert("RGB"), int)


def unpaint(page):
    page.get_by_label("Draw edges").uncheck()
    page.get_by_label("Name instruments").uncheck()
    page.get_by_label("number input for Opacity").fill("0")
