"""The bundled models, and how a model's name becomes a path."""

from pathlib import Path

from robustsurg_deploy.support.errors import InputError
from robustsurg_deploy.support.files import cache_folder

FOLDER = Path(__file__).parent
DEFAULT_MODEL = "lite"
QUICKEST_MODEL = "tiny"
BUNDLED = (DEFAULT_MODEL, QUICKEST_MODEL, "large")
MODEL_CARD = FOLDER / "MODEL_CARD.md"


def resolve_model(model: str | Path, checkpoint: bool = False) -> Path:
    """A path as given, or a bundled name's checkpoint or INT8 model file."""
    if isinstance(model, str) and model in BUNDLED:
        return FOLDER / f"{model}.safetensors" if checkpoint else _bundled_model_file(model)
    if not Path(model).is_file():
        raise InputError(f"{model}: no such file, and not a bundled model ({', '.join(BUNDLED)})")
    return Path(model)


def _bundled_model_file(name: str) -> Path:
    skeleton = FOLDER / f"{name}.skeleton.onnx"
    if not skeleton.exists():
        return FOLDER / f"{name}.int8.onnx"
    from robustsurg_deploy.weights.assembly import assembled

    return assembled(skeleton)


def is_bundled(path: Path) -> bool:
    """Whether that is the path which a bundled name stands for."""
    return path.parent == FOLDER or path.parent.parent == cache_folder()


def is_checkpoint(path: Path) -> bool:
    """safetensors files open with an 8-byte length and then a JSON object."""
    with path.open("rb") as file:
        return file.read(9)[4:] == b"\0\0\0\0{"
