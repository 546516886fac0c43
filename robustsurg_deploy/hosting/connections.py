"""Uvicorn waits for ever for a request's headers. These connections do not."""

import asyncio
from typing import Any

from uvicorn.protocols.http.h11_impl import H11Protocol


class ImpatientConnection(H11Protocol):
    """Closes unless a request begins within `patience_s` of connecting, or of the last answer."""

    def __init__(self, patience_s: float, **settings: Any) -> None:
        super().__init__(**settings)
        self._patience_s = patience_s
        self._timer: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._start_timer()

    def on_response_complete(self) -> None:
        self._start_timer()
        super().on_response_complete()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_timer()
        super().connection_lost(exc)

    def _start_timer(self) -> None:
        self._stop_timer()
        self._timer = self.loop.call_later(self._patience_s, self._close_if_waiting)

    def _stop_timer(self) -> None:
        if self._timer:
            self._timer.cancel()

    def _close_if_waiting(self) -> None:
        is_websocket = self.transport.get_protocol() is not self
        is_answering = self.cycle is not None and not self.cycle.response_complete
        if not is_websocket and not is_answering:
            self.transport.close()
