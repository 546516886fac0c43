import gc
import logging
import os
import signal
from pathlib import Path

import pytest
from hypothesis import settings
from typer.testing import CliRunner

from robustsurg_deploy import Segmenter
from robustsurg_deploy.cli.main import main
from robustsurg_deploy.video.phantom import write_phantom_dataset
from tests.helpers.paths import ROOT
from tests.helpers.prerequisites import require
from tests.helpers.stand_in import standing_in

settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("quick")


def pytest_configure():
    # A shell's background jobs ignore Ctrl-C, and so would the commands that tests interrupt.
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_finish():
    # pytest gives its handlers to a logger that does not propagate, which turns on slow tracing.
    logging.getLogger("torch.__trace").propagate = True
    # Exporting makes many small objects, and each full collection would walk all of torch.
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.fixture(scope="session")
def made_once(tmp_path_factory):
    """Gives a folder that `make` has filled, in this worker or in another."""
    from filelock import FileLock

    base = tmp_path_factory.getbasetemp()
    shared = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base

    def folder(name, make):
        with FileLock(shared / f"{name}.lock"):
            done = shared / f"{name}.done"
            if not done.exists():
                make(shared / name)
                done.touch()
        return shared / name

    return folder


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    os.environ["ROBUSTSURG_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def real_data():
    folder = Path(os.environ.get("ROBUSTSURG_DATA", ROOT.parent / "shared" / "data"))
    require(folder.is_dir(), f"needs real frames in {folder}, or ROBUSTSURG_DATA to name them")
    return folder


@pytest.fixture(scope="session")
def cli():
    """Run a command in this process and check its exit status, unless that is None."""

    def run(*arguments, status=0):
        handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
        result = CliRunner().invoke(main, [str(each) for each in arguments], catch_exceptions=False)
        for number, handler in handlers.items():
            signal.signal(number, handler)
        assert status in (None, result.exit_code), result.output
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


@pytest.fixture
def stand_in(tmp_path, tmp_path_factory, monkeypatch):
    """Commands run in an empty folder, with a model that takes no time."""
    monkeypatch.chdir(tmp_path)
    with standing_in(tmp_path_factory.mktemp("models")):
        yield


@pytest.fixture(scope="session")
def phantom_data(made_once):
    return made_once(
        "phantom", lambda root: write_phantom_dataset(root, videos=4, frames=5, size=(120, 214))
    )


@pytest.fixture(scope="session")
def phantom_run(made_once, phantom_data, cli):
    """The folder of a small network trained from random weights on the phantom."""
    recipe = ROOT / "training" / "phantom.yaml"
    return made_once("run", lambda out: cli("train", recipe, "--data", phantom_data, "--out", out))


def exported(made_once, name, checkpoint, calibration, precisions=("fp32", "fp16", "int8")):
    """The checkpoint, and its model files by precision."""
    from robustsurg_deploy.export.model_file import export_model

    def export_all(folder):
        for precision in precisions:
            export_model(checkpoint, folder / f"{precision}.onnx", precision, None, calibration)

    folder = made_once(name, export_all)
    model_files = {precision: folder / f"{precision}.onnx" for precision in precisions}
    return model_files | {"checkpoint": checkpoint}


def saved(made_once, name, build):
    """The checkpoint of the network and description that `build` gives."""
    from robustsurg_deploy.models.checkpoint import save_checkpoint

    return made_once(f"{name}.safetensors", lambda path: save_checkpoint(path, *build()))


@pytest.fixture(scope="session")
def phantom_models(made_once, phantom_run, phantom_data):
    return exported(made_once, "models", phantom_run / "best.safetensors", phantom_data)


@pytest.fixture(scope="session")
def models_with_heads(made_once, phantom_run, phantom_data):
    """The phantom's network with all five of a segmenter's outputs."""
    from tests.helpers.models import with_instrument_heads

    trained = phantom_run / "best.safetensors"
    checkpoint = saved(made_once, "with_heads", lambda: with_instrument_heads(trained))
    return exported(made_once, "with_heads", checkpoint, phantom_data)


@pytest.fixture(scope="session")
def classifier_models(made_once):
    from tests.helpers.models import untrained_classifier

    checkpoint = saved(made_once, "classifier", untrained_classifier)
    return exported(made_once, "classifier", checkpoint, None, ["fp32"])
