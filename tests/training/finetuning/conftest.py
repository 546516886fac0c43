import pytest

from robustsurg_deploy.models.checkpoint import load_checkpoint, save_checkpoint


@pytest.fixture(scope="session")
def start(tmp_path_factory):
    """The bundled model at a small size, where its probe for views does not hold."""
    network, description = load_checkpoint("lite")
    path = tmp_path_factory.mktemp("start") / "small.safetensors"
    save_checkpoint(path, network, description.changed(input_size=(96, 128), views=None))
    return path
