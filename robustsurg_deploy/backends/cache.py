"""Compiled models and tactic timings kept on disk between runs."""

import hashlib
import logging
import os
from pathlib import Path

from robustsurg_deploy.files import replacing

DIGEST_BYTES = 32

log = logging.getLogger(__name__)


class EngineCache:
    """Entries are keyed on the engine's version and the device; a damaged one reads as missing."""

    def __init__(self, version: str, device: str) -> None:
        default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "robustsurg"
        self.folder = Path(os.environ.get("ROBUSTSURG_CACHE") or default)
        self._machine = f"{version} {device}".encode()
        self.timings = self._path(b"", "timings")

    def _path(self, key: bytes, suffix: str) -> Path:
        return self.folder / f"{hashlib.sha256(self._machine + key).hexdigest()[:32]}.{suffix}"

    def engine_for(self, graph: bytes) -> Path:
        """The graph's bytes settle its weights, shapes and precision."""
        return self._path(graph, "engine")

    def read(self, path: Path) -> bytes | None:
        try:
            stored = path.read_bytes()
        except OSError:
            return None
        content = stored[DIGEST_BYTES:]
        return content if hashlib.sha256(content).digest() == stored[:DIGEST_BYTES] else None

    def write(self, path: Path, content: bytes) -> None:
        try:
            with replacing(path) as scratch:
                scratch.write_bytes(hashlib.sha256(content).digest() + content)
        except OSError as error:
            log.warning(
                "Cannot cache in %s (%s); set ROBUSTSURG_CACHE", self.folder, error.strerror
            )
