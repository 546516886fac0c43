"""Whether a model's weights are whole."""

import hashlib
from collections.abc import Iterable, Mapping
from pathlib import Path

from robustsurg_deploy.support.errors import InputError

CHECKSUM_KEY = "robustsurg_weights_sha256"


def checksum(tensors: Iterable[bytes]) -> str:
    digest = hashlib.sha256()
    for tensor in tensors:
        digest.update(tensor)
    return digest.hexdigest()


def verify_checksum(metadata: Mapping[str, str], tensors: Iterable[bytes], path: Path) -> None:
    """Files of format version 1 have none."""
    if CHECKSUM_KEY in metadata and metadata[CHECKSUM_KEY] != checksum(tensors):
        raise InputError(f"{path}: its weights do not match its checksum; it is damaged or edited")
