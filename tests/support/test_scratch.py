"""Patients' pictures do not outlast a killed process for longer than until the next command."""

import os
import subprocess
import sys
import tempfile
import zipfile

import pytest

from robustsurg_deploy.support.scratch import scratch_folder, staging_folder

KILL = "import os, signal, sys; from pathlib import Path; die = lambda *_: os.kill(os.getpid(), 9)"
PROGRAMS = {
    "a dataset's ZIP": """
from robustsurg_deploy.data import datasets
datasets.Listing = die
datasets.open_dataset(Path("frames.zip"))""",
    "the app": """
from robustsurg_deploy.apps.visits import Visits
visits = Visits(None)
visits.begin(None).new_path().write_text("upload")
die()""",
    "labelling": """
from robustsurg_deploy.labelling import run
run._look_through = lambda *given: die((given[-1] / "frame.jpg").write_text("frame"))
run.prepare_for_labelling([], 1, "coco", Path("out"), None)""",
}


@pytest.fixture
def temporary(tmp_path, monkeypatch):
    (folder := tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


@pytest.mark.parametrize("program", PROGRAMS)
def test_any_command_clears_what_a_killed_one_left(program, temporary, tmp_path, refusal):
    with zipfile.ZipFile(tmp_path / "frames.zip", "w") as archive:
        archive.writestr("images/1.png", "frame")
    command = [sys.executable, "-c", KILL + PROGRAMS[program]]
    killed = subprocess.run(command, cwd=tmp_path, env=os.environ | {"TMPDIR": str(temporary)})
    assert killed.returncode == -9
    assert any(path.is_file() for path in temporary.glob("robustsurg-*/**/*"))
    refusal("segment", status=2)
    assert not list(temporary.glob("robustsurg-*"))


def test_folders_in_use_and_other_peoples_stay(temporary, refusal):
    (temporary / "robustsurg-deploy").mkdir()
    (temporary / "robustsurg-deploy.lock").touch()
    with scratch_folder() as in_use:
        refusal("segment", status=2)
        assert in_use.stat().st_mode & 0o777 == 0o700
    assert {path.name for path in temporary.iterdir()} == {
        "robustsurg-deploy",
        "robustsurg-deploy.lock",
    }


def test_staging_clears_what_was_abandoned_beside_it(tmp_path):
    (tmp_path / ".robustsurg-0123456789abcdef/out").mkdir(parents=True)
    (tmp_path / ".robustsurg-0123456789abcdef.lock").touch()
    with staging_folder(tmp_path):
        pass
    assert not list(tmp_path.iterdir())
