"""The package as a user gets it: built, installed elsewhere, and without its extras."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.helpers.paths import ROOT

PACKAGED_FILES = ["pyproject.toml", "README.md", "LICENSE", ".gitignore"]
PIP = sys.executable, "-m", "pip"
AS_IT_IS = "--no-deps", "--no-build-isolation"  # so that pip fetches nothing
WITHOUT_EXTRAS = """
import sys
sys.modules.update(dict.fromkeys(
    "torch torchvision timm scipy matplotlib gradio ray onnxruntime pandas supervision".split()
))
import robustsurg_deploy
assert robustsurg_deploy.__file__.startswith(sys.path[1]), robustsurg_deploy.__file__
import robustsurg_deploy.__main__
"""


def run(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, **options)


def wheel_of(clone):
    run(*PIP, "wheel", *AS_IT_IS, "-w", clone.parent, clone, check=True)
    (wheel,) = clone.parent.glob("*.whl")
    return wheel


def git_address_of(clone):
    git = "git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"
    for step in ["init"], ["add", "."], ["commit", "-m", "test"]:
        run(*git, *step, cwd=clone, check=True)
    return f"git+{clone.as_uri()}"


@pytest.fixture(scope="module", params=[wheel_of, git_address_of], ids=["wheel", "git"])
def installed(request, tmp_path_factory):
    """A folder with the package in `site`."""
    folder = tmp_path_factory.mktemp("installed")
    clone = folder / "clone"
    shutil.copytree(ROOT / "robustsurg_deploy", clone / "robustsurg_deploy")
    for name in PACKAGED_FILES:
        shutil.copy(ROOT / name, clone)
    source = request.param(clone)
    run(*PIP, "install", *AS_IT_IS, "--target", folder / "site", source, check=True)
    return folder


def run_without_extras(folder, *arguments):
    environment = os.environ | {"PYTHONPATH": str(folder / "site")}
    return run(sys.executable, "-c", WITHOUT_EXTRAS, *arguments, cwd=folder, env=environment)


def test_the_main_job_runs_on_the_base_install(installed):
    outputs = "--masks", "masks", "-o", "out.mp4"
    ended = run_without_extras(installed, "segment", "--demo", "--end", "0.2", *outputs)
    assert ended.returncode == 0, ended.stderr
    assert len(list(installed.glob("masks/*.png"))) == 5
    assert (installed / "site/bin/robustsurg-segment").exists()


def test_a_missing_extra_is_one_line_with_the_install_command(installed):
    ended = run_without_extras(installed, "export", "--ckpt", "lite")
    assert ended.returncode == 1
    assert ended.stderr.count("\n") == 1
    assert 'pip install ".[export]"' in ended.stderr
