"""The service's limits, and who gets a place within them."""

import contextlib
import io
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from fastapi import HTTPException

from robustsurg_deploy.service.metrics import Metrics

REFUSALS = {
    "segment": (429, "Too many requests are waiting."),
    "stream": (503, "Too many streams are open."),
}


@dataclass(frozen=True)
class Limits:
    megabytes: float = 25
    megapixels: float = 9  # takes 4K
    clients: int = 32  # images that wait for their answers, and as many streams
    seconds: float = 60  # from a request's headers to its answer


class Admission:
    """An upload counts only for the bytes that it has sent, so a slow one takes nobody's place."""

    def __init__(self, limits: Limits, metrics: Metrics) -> None:
        self._metrics = metrics
        self._free_places = dict.fromkeys(REFUSALS, limits.clients)
        self._free_bytes = limits.clients * round(limits.megabytes * 1e6)

    @contextlib.contextmanager
    def place(self, route: str) -> Iterator[None]:
        if not self._free_places[route]:
            raise self._refusal(route)
        self._free_places[route] -= 1
        try:
            with self._metrics.clients.labels(route).track_inprogress():
                yield
        finally:
            self._free_places[route] += 1

    @contextlib.contextmanager
    def upload(self) -> Iterator[io.BytesIO]:
        with _Upload(self) as content, self._metrics.uploads.track_inprogress():
            try:
                yield content
            finally:
                self._free_bytes += content.tell()

    def take_bytes(self, count: int) -> None:
        if count > self._free_bytes:
            raise self._refusal("segment")
        self._free_bytes -= count

    def _refusal(self, route: str) -> HTTPException:
        self._metrics.refused.labels(route).inc()
        return HTTPException(*REFUSALS[route], {"Retry-After": "1"})


class _Upload(io.BytesIO):
    def __init__(self, admission: Admission) -> None:
        super().__init__()
        self._admission = admission

    def write(self, chunk: Any) -> int:
        self._admission.take_bytes(len(chunk))
        return super().write(chunk)
