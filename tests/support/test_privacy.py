"""What each library does about usage reports, with and without our import before it.

Each case runs in a network namespace of its own, which has no way out.
"""

import json
import os
import subprocess
import sys

import pytest

from tests.helpers.paths import ROOT
from tests.helpers.prerequisites import require, require_program

OBSERVE = ROOT / "tests/helpers/observe_telemetry.py"
LIBRARIES = ["openvino", "onnxruntime", "gradio", "huggingface_hub", "ray"]


@pytest.fixture(scope="module")
def without_network():
    """The start of a command line."""
    command = [require_program("unshare"), "--map-root-user", "--net"]
    trial = subprocess.run([*command, "true"], capture_output=True, text=True)
    require(trial.returncode == 0, f"needs a network namespace: {trial.stderr.strip()}")
    return command


def reporting_libraries(without_network, home, first_imports):
    # Nothing is inherited: this process has opted out, and some libraries keep quiet in CI.
    environment = {
        "HOME": str(home),
        "PATH": os.defpath,
        "PYTHONPATH": str(ROOT),
        "GRADIO_ANALYTICS_ENABLED": "True",  # a site's own settings must not win
        "RAY_USAGE_STATS_ENABLED": "1",
    }
    command = [*without_network, sys.executable, OBSERVE, *first_imports]
    ended = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert ended.returncode == 0, ended.stderr
    return json.loads(ended.stdout)


def test_on_their_own_they_all_report(without_network, tmp_path):
    reports = reporting_libraries(without_network, tmp_path, first_imports=[])
    assert reports == dict.fromkeys(LIBRARIES, True)


def test_after_our_import_none_does(without_network, tmp_path):
    reports = reporting_libraries(without_network, tmp_path, first_imports=["robustsurg_deploy"])
    assert reports == dict.fromkeys(LIBRARIES, False)
