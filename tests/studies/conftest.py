import shutil
from dataclasses import replace
from pathlib import Path
from unittest import mock

import pytest

from robustsurg_deploy.analysis.first_pass import as_line
from tests.helpers.outputs import small_clip
from tests.helpers.sightings import LEFT, Seen
from tests.helpers.stand_in import standing_in

# Each recording's frames, at 25 a second. In all of them, two hooks enter at once.
FRAMES = {"007": 5, "NA": 10, "=1+1": 15, "Müller 2": 20, "a/op": 25, "b/op": 30}
HOOKS = Seen(1, "hook", 0, 9), Seen(2, "hook", 0, 9, LEFT)


def with_hooks(frame):
    sightings = [replace(each.at(frame.time), kind_scores=(1,)) for each in HOOKS]
    return as_line(replace(frame, sightings=tuple(sightings)))


@pytest.fixture(scope="session")
def made_archive(made_once, cli):
    def make(folder):
        for name, frames in FRAMES.items():
            small_clip(folder / "archive" / f"{name}.mp4", frames)
        with (
            standing_in(folder),
            mock.patch("robustsurg_deploy.outputs.report.as_line", with_hooks),
        ):
            cli("segment", folder / "archive", "--report", folder / "reports")

    return made_once("study", make)


@pytest.fixture
def reports(made_archive, stand_in):
    """A copy of the archive's reports, in the working folder."""
    shutil.copytree(made_archive / "reports", "reports")
    return Path("reports")
