"""The package as a user gets it: built, installed elsewhere, and without its extras."""

import os
import shutil
import subprocess
import sys

import pytest

from robustsurg_deploy.support.privacy import OPT_OUTS
from tests.helpers.paths import ROOT

PACKAGED = ["pyproject.toml", "README.md", "LICENSE", ".gitignore", "robustsurg_deploy"]
WITHOUT_EXTRAS = """
import sys
sys.modules.update(dict.fromkeys(
    "torch torchvision timm safetensors scipy matplotlib gradio ray onnxruntime".split()
))
import robustsurg_deploy
assert robustsurg_deploy.__file__.startswith(sys.path[1]), robustsurg_deploy.__file__
import robustsurg_deploy.__main__
"""


def run(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, **options)


@pytest.fixture(scope="module", params=["wheel", "git"])
def installed(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    clone = folder / "clone"
    clone.mkdir()
    for name in PACKAGED:
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, clone / name)
    pip = sys.executable, "-m", "pip"
    if request.param == "wheel":
        run(*pip, "wheel", "--no-deps", "--no-build-isolation", "-w", folder, clone, check=True)
        (source,) = folder.glob("*.whl")
    else:
        git = "git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"
        for step in ["init"], ["add", "."], ["commit", "-m", "test"]:
            run(*git, *step, cwd=clone, check=True)
        source = f"git+{clone.as_uri()}"
    site = folder / "site"
    run(*pip, "install", "--no-deps", "--no-build-isolation", "--target", site, source, check=True)
    options = {"cwd": folder, "env": os.environ | {"PYTHONPATH": str(site)}}
    return lambda *arguments: run(
        sys.executable, "-c", WITHOUT_EXTRAS, *arguments, **options
    ), folder


def test_the_main_job_runs_on_the_base_install(installed):
    command, folder = installed
    ended = command("segment", "--demo", "--end", "0.2", "--masks", "masks", "-o", "out.mp4")
    assert ended.returncode == 0, ended.stderr
    assert len(list(folder.glob("masks/*.png"))) == 5
    assert (folder / "site/bin/robustsurg-segment").exists()


def test_a_missing_extra_is_one_line_with_the_install_command(installed):
    ended = installed[0]("export", "--ckpt", "lite")
    assert ended.returncode == 1 and ended.stderr.count("\n") == 1
    assert 'pip install ".[export]"' in ended.stderr


def test_importing_the_package_turns_telemetry_off():
    program = "import os, robustsurg_deploy; print(*(f'{k}={v}' for k, v in os.environ.items()))"
    settings = run(sys.executable, "-c", program, env={"GRADIO_ANALYTICS_ENABLED": "True"}).stdout
    assert {f"{name}={value}" for name, value in OPT_OUTS.items()} <= set(settings.split())
