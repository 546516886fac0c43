import os
import signal
from pathlib import Path

import pytest
from hypothesis import settings
from typer.testing import CliRunner

from robustsurg_deploy import Segmenter
from robustsurg_deploy.cli.main import main
from robustsurg_deploy.video.phantom import write_phantom_dataset
from tests.support.paths import ROOT

settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    os.environ["ROBUSTSURG_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def real_data():
    folder = Path(os.environ.get("ROBUSTSURG_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("no real frames here; set ROBUSTSURG_DATA (see docs/development.md)")
    return folder


@pytest.fixture(scope="session")
def cli():
    """Run a command in this process and check its exit status."""

    def run(*arguments, status=0):
        handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
        result = CliRunner().invoke(main, [str(each) for each in arguments], catch_exceptions=False)
        for number, handler in handlers.items():
            signal.signal(number, handler)
        assert result.exit_code == status, result.output
        return result

    return run


@pytest.fixture(scope="session")
def refusal(cli):
    """Run a command that must fail with exactly one line, and return the line."""

    def run(*arguments, status=1):
        (line,) = cli(*arguments, status=status).stderr.splitlines()
        assert line.startswith("error: ")
        return line

    return run


@pytest.fixture(scope="session")
def segmenter():
    return Segmenter(backend="openvino")


@pytest.fixture(scope="session")
def phantom_data(tmp_path_factory):
    root = tmp_path_factory.mktemp("phantom")
    write_phantom_dataset(root, videos=4, frames=5, size=(120, 214))
    return root


@pytest.fixture(scope="session")
def phantom_run(tmp_path_factory, phantom_data, cli):
    """The folder of a small network trained from random weights on the phantom."""
    out = tmp_path_factory.mktemp("run")
    cli("train", ROOT / "training" / "phantom.yaml", "--data", phantom_data, "--out", out)
    return out


@pytest.fixture(scope="session")
def phantom_models(tmp_path_factory, phantom_run, phantom_data):
    """That run's checkpoint and its model files, by precision."""
    from robustsurg_deploy.export.model_file import export_model

    folder, models = tmp_path_factory.mktemp("models"), {}
    for precision in "fp32", "fp16", "int8":
        models[precision] = folder / f"{precision}.onnx"
        export_model(
            phantom_run / "best.safetensors", models[precision], precision, None, phantom_data
        )
    return models | {"checkpoint": phantom_run / "best.safetensors"}
