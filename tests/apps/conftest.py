import pytest

from tests.helpers.clips import quadrants, write_clip
from tests.helpers.prerequisites import require


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    from playwright.sync_api import expect

    from tests.helpers.browser import CHROMIUM, chromium

    require(CHROMIUM, "needs the chromium program on PATH")
    expect.set_options(timeout=60_000)
    camera = tmp_path_factory.mktemp("camera") / "camera.y4m"
    with chromium(write_clip(camera, [quadrants(480, 854)] * 2, "rawvideo")) as launched:
        yield launched


@pytest.fixture
def visit(browser, url):
    """Opens pages, and checks afterwards that none asked another host or threw."""
    from tests.helpers.browser import new_page, sign_in

    pages, faults = [], []

    def note_request(request):
        if not request.url.startswith((url, "blob:", "data:")):
            faults.append(request.url)

    def open_page(tab=None, script="", password=None, **options):
        pages.append(page := new_page(browser, **options))
        page.add_init_script(script)
        page.goto(url)
        if password:
            sign_in(page, password)
        page.get_by_text("Research use only. Not a medical device.").wait_for()
        page.on("request", note_request)
        page.on("pageerror", faults.append)
        if tab:
            page.get_by_role("tab", name=tab).click()
        return page

    yield open_page
    for page in pages:
        page.context.close()
    assert not faults
