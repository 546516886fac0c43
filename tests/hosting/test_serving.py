"""What `listen` and `receive` give any app, on a small one whose waits the tests choose."""

import contextlib
import http.client
import select
import signal
import socket
import sys

import pytest
from websockets.sync.client import connect

from tests.helpers.servers import Server
from tests.helpers.waiting import eventually

APP = """
import asyncio, contextlib, io, pathlib, sys
from fastapi import FastAPI, Request, WebSocket
from fastapi.responses import StreamingResponse
from robustsurg_deploy.hosting import serving

@contextlib.asynccontextmanager
async def lifespan(app):
    yield
    pathlib.Path("cleaned").touch()

app = FastAPI(lifespan=lifespan)

@app.post("/wait")
async def wait():
    pathlib.Path("waiting").touch()
    while not pathlib.Path("go").exists():
        await asyncio.sleep(0.05)

@app.post("/upload")
async def upload(request: Request):
    await serving.receive(request, io.BytesIO(), 1)

@app.post("/endless")
async def endless():
    return StreamingResponse(iter(lambda: bytes(100_000), None))

@app.websocket("/echo")
async def echo(socket: WebSocket):
    await socket.accept()
    await socket.send_text(await socket.receive_text())

serving.SILENCE_S = float(sys.argv[1])
serving.listen(app, "127.0.0.1", int(sys.argv[-1]), "{} Ctrl-C stops it.", (), float(sys.argv[2]))
"""


def running(folder, silence_s=600, grace_s=600):
    return Server(folder).running([sys.executable, "-c", APP, str(silence_s), str(grace_s)])


def waiting_request(server):
    connection = server.send(b"", path="/wait")
    eventually((server.folder / "waiting").exists)
    return connection


def has_stopped_listening(server):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", server.port)) != 0


def trickle(connection):
    """A byte at a time, until the server answers or hangs up."""
    for _ in range(600):
        if select.select([connection], [], [], 0.1)[0]:
            return
        with contextlib.suppress(ConnectionError):
            connection.sendall(b"x")
    pytest.fail("the server is still listening to it")


def test_slow_clients_are_cut_off_but_slow_answers_and_websockets_are_not(tmp_path):
    with running(tmp_path, silence_s=2) as server:
        waiting = waiting_request(server)
        with connect(f"ws://127.0.0.1:{server.port}/echo", proxy=None) as websocket:
            silent = socket.create_connection(("127.0.0.1", server.port), 60)
            upload = server.send(b"x", promised=1000, path="/upload")
            trickle(upload.sock)
            assert upload.getresponse().status == 408
            assert silent.recv(1) == b""

            reused = server.send(b"x", path="/upload")
            assert reused.getresponse().read() == b"null"
            reused.sock.sendall(b"GET / HTTP/1.1\r\nX-Slow: ")
            trickle(reused.sock)

            websocket.send("still here")
            assert websocket.recv() == "still here"
        (tmp_path / "go").touch()
        assert waiting.getresponse().status == 200
        assert server.complaints() == ""


def test_a_request_in_progress_finishes_after_sigterm(tmp_path):
    with running(tmp_path) as server:
        waiting = waiting_request(server)
        server.process.terminate()
        eventually(lambda: has_stopped_listening(server))
        (tmp_path / "go").touch()
        assert waiting.getresponse().status == 200
        assert server.process.wait(120) == 0
        assert (tmp_path / "cleaned").exists() and server.complaints() == ""


@pytest.mark.parametrize(("grace_s", "signals"), [(0.2, 1), (600, 2)])
def test_what_outlasts_the_grace_or_a_second_ctrl_c_ends_cleanly(tmp_path, grace_s, signals):
    with running(tmp_path, grace_s=grace_s) as server:
        waiting = waiting_request(server)
        unread = server.send(b"", path="/endless").getresponse()
        for _ in range(signals):
            server.process.send_signal(signal.SIGINT)
            eventually(lambda: has_stopped_listening(server))
        assert waiting.getresponse().status == 503
        assert server.process.wait(120) == 0
        with pytest.raises((http.client.IncompleteRead, ConnectionError)):  # it never looks whole
            unread.read()
        assert (tmp_path / "cleaned").exists() and server.complaints() == ""
