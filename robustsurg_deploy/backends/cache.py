"""What is slow to make from a model, kept on disk between runs."""

import contextlib
import functools
import hashlib
import logging
import os
import re
from collections.abc import Callable
from pathlib import Path

from robustsurg_deploy.support.files import cache_folder, replacing

DIGEST_BYTES = 32
ENTRY_NAME = r"[0-9a-f]{32}\.(engine|timings|compiled|metadata|verdict)"
MAX_BYTES = 2_000_000_000  # past this, the entries that were used longest ago go

log = logging.getLogger(__name__)


class EngineCache:
    """Entries are keyed on the engine's version and the device; a damaged one reads as missing."""

    def __init__(self, version: str, device: str) -> None:
        self.folder = cache_folder()
        self._machine = f"{version} {device}".encode()
        self.timings = self._path(b"", "timings")

    def _path(self, key: bytes, suffix: str) -> Path:
        return self.folder / f"{hashlib.sha256(self._machine + key).hexdigest()[:32]}.{suffix}"

    def engine_for(self, graph: bytes) -> Path:
        """The graph's bytes settle its weights, shapes and precision."""
        return self._path(graph, "engine")

    def remember(self, key: bytes, suffix: str, make: Callable[[], bytes]) -> bytes:
        path = self._path(key, suffix)
        content = self.read(path)
        if content is None:
            content = make()
            self.write(path, content)
        return content

    def read(self, path: Path) -> bytes | None:
        try:
            stored = path.read_bytes()
        except OSError:
            return None
        with contextlib.suppress(OSError):
            os.utime(path)
        content = stored[DIGEST_BYTES:]
        return content if hashlib.sha256(content).digest() == stored[:DIGEST_BYTES] else None

    def write(self, path: Path, content: bytes) -> None:
        try:
            with replacing(path) as scratch:
                scratch.write_bytes(hashlib.sha256(content).digest() + content)
        except OSError as error:
            _warn_once(self.folder, error.strerror)
            return
        with contextlib.suppress(OSError):  # another process may be at it too
            self._trim()

    def _trim(self) -> None:
        entries = [path for path in self.folder.iterdir() if re.fullmatch(ENTRY_NAME, path.name)]
        total = 0
        for path in sorted(entries, key=lambda each: -each.stat().st_mtime):
            total += path.stat().st_size
            if total > MAX_BYTES:
                path.unlink()


@functools.cache
def _warn_once(folder: Path, cause: str | None) -> None:
    log.warning("Cannot cache in %s (%s); set ROBUSTSURG_CACHE", folder, cause)
