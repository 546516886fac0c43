"""The app in a browser, through the proxies that docs/service.md configures."""

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.helpers.app import PHANTOM, choose, expect_state
from tests.helpers.browser import CHROMIUM, new_page, press, sign_in
from tests.helpers.clips import write_clip
from tests.helpers.paths import COMMAND
from tests.helpers.prerequisites import require
from tests.helpers.proxies import NAME, PROXIES, Proxy
from tests.helpers.servers import Server

ONLY_LOOPBACK = f"--host-resolver-rules=MAP {NAME} 127.0.0.1, MAP * ~NOTFOUND"


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    require(CHROMIUM, "needs the chromium program on PATH")
    expect.set_options(timeout=60_000)
    command = [*COMMAND, "app", "--allow-host", NAME, "--password", "open"]
    with Server(tmp_path_factory.mktemp("app")).running(command) as server:
        yield server


@pytest.mark.parametrize("program", PROXIES)
def test_a_recording_goes_up_and_its_tracks_come_down_over_tls(app, program, tmp_path):
    with Proxy(tmp_path).running(program, app) as proxy, sync_playwright() as playwright:
        arguments = [ONLY_LOOPBACK, "--no-proxy-server"]
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=arguments)
        page = new_page(browser, ignore_https_errors=True)
        page.goto(f"https://{proxy.site}")
        sign_in(page, "open")
        choose(page, write_clip(tmp_path / "a.mp4", [PHANTOM] * 5))
        expect_state(page, "finished")
        with page.expect_download() as started:
            press(page, "Tracks")
        assert started.value.path().read_bytes()
        assert [cookie["secure"] for cookie in page.context.cookies()] == [True]
    assert app.complaints() == ""
