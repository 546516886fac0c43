"""A visit belongs to one sign-in. The server is the hosted launcher's."""

import contextlib
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from playwright.sync_api import expect

from tests.helpers.app import PHANTOM, choose, expect_state, named
from tests.helpers.browser import press, running_app, sign_in
from tests.helpers.clips import encoded, write_clip
from tests.helpers.paths import ROOT
from tests.helpers.waiting import eventually

PASSWORD = "sésame"


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("server")


@pytest.fixture(scope="module")
def url(scratch):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ROBUSTSURG_PASSWORD", PASSWORD)
        with running_app([sys.executable, ROOT / "apps/app.py"], scratch) as url:
            yield url


@pytest.fixture
def person(url):
    """Gives a client that is signed in, and the address of its visit."""
    with contextlib.ExitStack() as clients:

        def begin():
            client = clients.enter_context(httpx.Client(base_url=url, trust_env=False, timeout=60))
            client.post("/sign-in", data={"password": PASSWORD})
            return client, "/visit/{token}/{page}".format(**client.post("/visit").json())

        yield begin


def test_every_route_needs_the_sign_in_that_began_the_visit(url, person, tmp_path):
    (client, visit), (other, _) = person(), person()
    clip = write_clip(tmp_path / "private.mp4", [PHANTOM])
    client.post(f"{visit}/video/upload?name=a.mp4", content=clip.read_bytes())
    eventually(lambda: client.get(f"{visit}/video/outcome").json()["state"] == "finished")
    run = client.get(f"{visit}/video/outcome").json()["run"]
    link = f"{visit}/video/files/frames.csv?run={run}"
    assert client.get(link).status_code == 200
    assert other.get(link).status_code == 410
    assert client.get(f"{visit}/video/files/frames.csv?run=earlier").status_code == 409
    with httpx.Client(base_url=url, trust_env=False) as stranger:
        assert stranger.post("/sign-in", data={"password": "no"}).status_code == 401
        assert stranger.post("/visit").status_code == 401
        for address in link, "/config":
            assert stranger.get(address).status_code == 401
        stranger.cookies.update(client.cookies)
        client.post("/sign-out")
        assert stranger.get(link).status_code == 401


def test_a_page_can_name_no_file_or_host(person, tmp_path):
    client, visit = person()
    assert client.get("/", headers={"Host": "elsewhere.invalid"}).status_code == 400
    clip = write_clip(tmp_path / "private.mp4", [PHANTOM])
    playlist = f"ffconcat version 1.0\nfile {clip}\n"
    assert client.post(f"{visit}/video/upload?name={clip}", content=playlist).status_code == 400
    assert client.post(f"{visit}/source?source={clip}").status_code == 400
    client.post(f"{visit}/video/upload?name=a.mp4", content=clip.read_bytes())
    eventually(lambda: client.get(f"{visit}/video/outcome").json()["state"] == "finished")
    run = client.get(f"{visit}/video/outcome").json()["run"]
    assert client.get(f"{visit}/video/files/review?run={run}").status_code == 404


def test_an_image_that_is_cleared_while_in_work_stays_cleared(person):
    client, visit = person()
    is_arriving, is_cleared = threading.Event(), threading.Event()

    def slowly():
        yield encoded(PHANTOM) + bytes(30_000_000)  # more than sockets hold, so it is being read
        is_arriving.set()
        is_cleared.wait(60)

    with ThreadPoolExecutor() as pool:
        sent = pool.submit(client.post, f"{visit}/image", content=slowly())
        assert is_arriving.wait(60)
        client.post(f"{visit}/image/clear")
        is_cleared.set()
    assert sent.result().status_code == 200
    assert client.get(f"{visit}/image/outcome").json() == {}


def test_signing_out_in_one_tab_leaves_nothing_for_the_next_person(visit, url, scratch, tmp_path):
    earlier = set(scratch.glob("robustsurg-*/*/"))
    first = visit("Image", password=PASSWORD)
    choose(first, named("patient.png", encoded(PHANTOM)), "image")
    link = first.get_by_role("link", name="Mask").get_attribute("href")
    second = first.context.new_page()
    second.goto(url)
    choose(second, write_clip(tmp_path / "patient.mp4", [PHANTOM]))
    expect_state(second, "finished")
    second.get_by_role("button", name="Sign out").click()
    second.get_by_role("dialog").get_by_role("button", name="Sign out").click()
    for page in first, second:
        expect(page).to_have_title("Sign in to RobustSurg")
    assert set(scratch.glob("robustsurg-*/*/")) == earlier

    sign_in(first, PASSWORD)
    first.get_by_role("tab", name="Image").click()
    press(first, "Clear")  # which would ask first if there were an image
    expect_state(first, "idle", "image")
    expect(first.get_by_text("patient")).to_have_count(0)
    assert first.context.request.get(url + link).status == 410
