"""The app in a browser, through the proxies that docs/service.md configures."""

import pytest

from tests.helpers.app import PHANTOM, choose, expect_state
from tests.helpers.browser import new_page, press, sign_in
from tests.helpers.clips import write_clip
from tests.helpers.paths import COMMAND
from tests.helpers.proxies import NAME, PROXIES, Proxy
from tests.helpers.servers import Server


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    command = [*COMMAND, "app", "--allow-host", NAME, "--password", "open"]
    with Server(tmp_path_factory.mktemp("app")).running(command) as server:
        yield server


@pytest.mark.parametrize("program", PROXIES)
def test_a_recording_goes_up_and_its_tracks_come_down_over_tls(browser, app, program, tmp_path):
    with Proxy(tmp_path).running(program, app) as proxy:
        page = new_page(browser, ignore_https_errors=True)
        page.goto(f"https://{proxy.site}")
        sign_in(page, "open")
        choose(page, write_clip(tmp_path / "a.mp4", [PHANTOM] * 5))
        expect_state(page, "finished")
        with page.expect_download() as started:
            press(page, "Tracks")
        assert started.value.path().read_bytes()
        assert [cookie["secure"] for cookie in page.context.cookies()] == [True]
        page.context.close()
    assert app.complaints() == ""
