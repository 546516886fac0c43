import runpy
import sys

import httpx
import PIL.Image
import pytest

from robustsurg_deploy.apps.visits import Visits
from robustsurg_deploy.video.phantom import Phantom
from tests.helpers.browser import running_app
from tests.helpers.clips import write_clip
from tests.helpers.paths import ROOT


def test_the_hosted_launcher_keeps_out_whoever_lacks_the_password(tmp_path, monkeypatch):
    monkeypatch.setenv("ROBUSTSURG_PASSWORD", "sésame")
    with (
        running_app([sys.executable, ROOT / "apps/app.py"], tmp_path) as url,
        httpx.Client(base_url=url, trust_env=False) as client,
    ):

        def begin():
            return client.post("/gradio_api/run/begin", json={"data": []})

        assert client.post("/login", data={"username": "a", "password": "no"}).status_code == 400
        assert begin().status_code == 401
        assert client.post("/visit/guess/phantom").status_code == 404
        client.post("/login", data={"username": "a", "password": "sésame"})
        visit = f"/visit/{begin().json()['data'][0]['token']}"
        assert client.get(f"{visit}/outcome").status_code == 200
        assert client.get(visit, headers={"Host": "elsewhere.invalid"}).status_code == 400

        clip = write_clip(tmp_path / "private.mp4", [Phantom(size=(96, 170)).draw(0)[0]])
        playlist = f"ffconcat version 1.0\nfile {clip}\n"
        assert client.post(f"{visit}/recording?name={clip}", content=playlist).status_code == 400
        assert client.post(f"{visit}/source?source={clip}").status_code == 400
        assert client.get(f"{visit}/files/private.mp4").status_code == 404


def test_an_abandoned_visit_is_deleted(segmenter):
    visits = Visits(segmenter)
    token = visits.begin()
    visits.get(token).new_path().write_text("upload")
    visits.end_idle()
    assert visits.get(token)
    visits.end_idle(limit=0)
    assert visits.get(token) is None and not list(visits.folder.iterdir())


@pytest.fixture
def run_example(monkeypatch, capsys):
    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        runpy.run_path(str(ROOT / "apps/examples" / name))
        return capsys.readouterr().out

    return run


def test_the_examples_run(run_example, tmp_path):
    frame = Phantom().draw(0)[0]
    PIL.Image.fromarray(frame).save(tmp_path / "frame.png")
    assert "familiar:" in run_example("one_frame.py", tmp_path / "frame.png", tmp_path / "out.png")
    assert (tmp_path / "out.png").exists()
    clip = write_clip(tmp_path / "a.mp4", [frame, frame * 0], rate=1)
    assert run_example("instruments_in_view.py", clip) == "0 s: instrument\n1 s: none\n"
