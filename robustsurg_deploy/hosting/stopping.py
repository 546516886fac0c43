"""Stopping: requests in progress may finish, and those that do not in time are told so."""

import asyncio
import logging
import socket
import time
from types import FrameType
from typing import Any

import uvicorn
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

POLL_S = 0.1


class Requests:
    """Wraps an app, and knows its requests in progress."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._deadlines: set[asyncio.Timeout] = set()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        has_answered = False

        async def answer(message: Message) -> None:
            nonlocal has_answered
            await send(message)
            has_answered = True

        deadline = asyncio.timeout(None)
        try:
            async with deadline:
                self._deadlines.add(deadline)
                await self._app(scope, receive, answer)
        except TimeoutError:
            if not deadline.expired():
                raise
            if not has_answered:
                refusal = {"detail": "The server is stopping."}
                await JSONResponse(refusal, 503, {"Retry-After": "1"})(scope, receive, send)
        finally:
            self._deadlines.discard(deadline)

    def cut_off(self) -> None:
        for deadline in self._deadlines:
            deadline.reschedule(asyncio.get_running_loop().time())


class GracefulServer(uvicorn.Server):
    """A signal leaves requests `grace_s` to finish, and a second signal ends that time.

    Either way the app's own clean-up runs, and `run` returns.
    """

    def __init__(self, app: ASGIApp, grace_s: float, **settings: Any) -> None:
        self._requests = Requests(app)
        self._grace_s = grace_s
        super().__init__(uvicorn.Config(self._requests, **settings))

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        if self.should_exit:
            self._grace_s = 0
        self.should_exit = True

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        ending = asyncio.create_task(self._end_stragglers())
        await super().shutdown(sockets)
        ending.cancel()

    async def _end_stragglers(self) -> None:
        began = time.monotonic()
        while time.monotonic() - began < self._grace_s:
            await asyncio.sleep(POLL_S)
        # Uvicorn would report each answer that is cut short as a bug of the app.
        logging.getLogger("uvicorn.error").addFilter(_is_not_about_a_cut_answer)
        self._requests.cut_off()
        await asyncio.sleep(POLL_S)
        await asyncio.sleep(POLL_S)  # another turn of the loop, however late the first one came
        for connection in list(self.server_state.connections):  # of clients that do not read
            connection.transport.abort()


def _is_not_about_a_cut_answer(record: logging.LogRecord) -> bool:
    return "without completing response" not in record.getMessage()
