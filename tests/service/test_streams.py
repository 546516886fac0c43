"""A client that has stopped reading. On a real socket, megabytes of answers would come first."""

import asyncio

import pytest

from robustsurg_deploy.service import streams
from robustsurg_deploy.service.metrics import Metrics


class UnreadSocket:
    def __init__(self, frames):
        self.frames = frames
        self.code = None

    async def accept(self):
        pass

    async def receive(self):
        if not self.frames:
            await asyncio.Event().wait()
        return {"type": "websocket.receive", "bytes": self.frames.pop()}

    async def send_text(self, text):
        await asyncio.Event().wait()

    async def close(self, code, reason):
        self.code = code
        await asyncio.Event().wait()


async def answer(frame, dropped):
    return "{}"


@pytest.mark.parametrize(("frames", "idle_s", "code"), [([b"frame"], 600, 1013), ([], 0.01, 1001)])
def test_a_stream_ends_even_if_its_client_reads_nothing(monkeypatch, frames, idle_s, code):
    monkeypatch.setattr(streams, "IDLE_S", idle_s)
    monkeypatch.setattr(streams, "CLOSING_S", 0.01)
    socket = UnreadSocket(frames)
    asyncio.run(asyncio.wait_for(streams.Stream(socket, answer, 0.01, Metrics()).run(), 60))
    assert socket.code == code
