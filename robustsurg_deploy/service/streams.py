"""One WebSocket: it takes frames as fast as they come, and answers the newest."""

import asyncio
import contextlib
import json
import math
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from fastapi import WebSocket, WebSocketDisconnect, WebSocketException

from robustsurg_deploy.service.metrics import Metrics

IDLE_S = 120  # then a silent stream gives up its place
CLOSING_S = 1  # a client that does not read would keep even the closing message waiting
LONGEST_TEXT = 10_000  # characters; a time needs a few dozen
# Uvicorn raises the second once it has closed a socket itself, as after an unanswered ping.
SOCKET_CLOSED = (WebSocketDisconnect, RuntimeError)


@dataclass(frozen=True)
class ReceivedFrame:
    number: int
    time: float
    content: bytes
    arrived: float


class Stream:
    """`answer` gets a frame and the count of those dropped. Its text is due within `seconds`."""

    def __init__(
        self,
        socket: WebSocket,
        answer: Callable[[ReceivedFrame, int], Awaitable[str]],
        seconds: float,
        metrics: Metrics,
    ) -> None:
        self._socket = socket
        self._answer = answer
        self._seconds = seconds
        self._metrics = metrics
        self._newest = asyncio.Queue[ReceivedFrame](1)

    async def run(self) -> None:
        await self._socket.accept()
        try:
            await self._take_and_answer()
        except WebSocketException as ending:
            with contextlib.suppress(TimeoutError, *SOCKET_CLOSED):
                await asyncio.wait_for(self._socket.close(ending.code, ending.reason), CLOSING_S)

    async def _take_and_answer(self) -> None:
        """Until either of the two ends."""
        tasks = [asyncio.create_task(self._take()), asyncio.create_task(self._answer_newest())]
        try:
            ended, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            await asyncio.gather(*ended)
        finally:
            for task in tasks:
                task.cancel()

    async def _take(self) -> None:
        index = 0
        stated = None
        began = time.monotonic()
        while True:
            try:
                async with asyncio.timeout(IDLE_S):
                    message = await self._socket.receive()
            except TimeoutError:
                raise WebSocketException(1001, f"No frame for {IDLE_S} s.") from None
            if message["type"] != "websocket.receive":
                return
            if message.get("bytes") is None:
                stated = _stated_time(message["text"])
                continue
            if self._newest.full():
                self._newest.get_nowait()
                self._metrics.dropped.labels("stream").inc()
            now = time.monotonic()
            frame_time = now - began if stated is None else stated
            self._newest.put_nowait(ReceivedFrame(index, frame_time, message["bytes"], now))
            index += 1
            stated = None

    async def _answer_newest(self) -> None:
        answered = 0
        while True:
            frame = await self._newest.get()
            try:
                async with asyncio.timeout(self._seconds):
                    text = await self._answer(frame, frame.number - answered)
                    try:
                        await self._socket.send_text(text)
                    except SOCKET_CLOSED:
                        return
            except TimeoutError:  # the session may still be at work, so it takes no other frame
                self._metrics.late.inc()
                raise WebSocketException(1013, "An answer could not be sent in time.") from None
            self._metrics.latency.labels("stream").observe(time.monotonic() - frame.arrived)
            answered += 1


def _stated_time(text: str) -> float:
    with contextlib.suppress(ValueError, TypeError, KeyError, OverflowError, RecursionError):
        seconds = float(json.loads(text[:LONGEST_TEXT])["time"])
        if math.isfinite(seconds):
            return seconds
    raise WebSocketException(
        1003, 'A text message must be {"time": SECONDS}; send frames as binary.'
    )
