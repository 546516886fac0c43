"""The bundled models, how a model's name becomes a path, and whether its file is whole."""

import hashlib
from collections.abc import Iterable, Mapping
from pathlib import Path

from robustsurg_deploy.errors import InputError

FOLDER = Path(__file__).parent
DEFAULT_MODEL = "lite"
BUNDLED = (DEFAULT_MODEL,)
MODEL_CARD = FOLDER / "MODEL_CARD.md"
CHECKSUM_KEY = "robustsurg_weights_sha256"


def resolve_model(model: str | Path, checkpoint: bool = False) -> Path:
    """A path as given, or a bundled name's checkpoint or INT8 model file."""
    if isinstance(model, str) and model in BUNDLED:
        return FOLDER / (f"{model}.safetensors" if checkpoint else f"{model}.int8.onnx")
    if not Path(model).is_file():
        raise InputError(f"{model}: no such file, and not a bundled model ({', '.join(BUNDLED)})")
    return Path(model)


def is_checkpoint(path: Path) -> bool:
    """safetensors files open with an 8-byte length and then a JSON object."""
    with path.open("rb") as file:
        return file.read(9)[4:] == b"\0\0\0\0{"


def checksum(tensors: Iterable[bytes]) -> str:
    digest = hashlib.sha256()
    for tensor in tensors:
        digest.update(tensor)
    return digest.hexdigest()


def verify_checksum(metadata: Mapping[str, str], tensors: Iterable[bytes], path: Path) -> None:
    """Files of format version 1 have none."""
    if CHECKSUM_KEY in metadata and metadata[CHECKSUM_KEY] != checksum(tensors):
        raise InputError(f"{path}: its weights do not match its checksum; it is damaged or edited")
