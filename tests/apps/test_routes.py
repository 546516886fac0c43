import runpy
import sys

import PIL.Image
import pytest

from robustsurg_deploy.apps.visits import Visits
from robustsurg_deploy.video.phantom import Phantom
from tests.helpers.clips import write_clip
from tests.helpers.paths import ROOT


def test_an_abandoned_visit_is_deleted(segmenter):
    visits = Visits(segmenter)
    visit = visits.begin(None)
    visit.new_path().write_text("upload")
    visits.end_idle()
    assert visits.get(visit.token, None)
    visits.end_idle(limit=0)
    assert visits.get(visit.token, None) is None and not list(visits.folder.iterdir())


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
