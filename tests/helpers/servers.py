"""A real server on loopback whose process, error output and slow clients a test controls."""

import contextlib
import http.client
import os
import subprocess
import sys

import httpx
from websockets.sync.client import connect

from robustsurg_deploy.video.phantom import Phantom
from tests.helpers.feeds import free_port, wait_for_port

FRAME = Phantom(size=(240, 426)).draw(0)[0]
TOKEN = {"Authorization": "Bearer s3cret"}
# The command, without the heavy extras. Its workers wait for as long as the file "stall" exists.
SERVICE = """
import os, sys, time
sys.modules.update(torch=None, gradio=None)
from robustsurg_deploy.cli.launch import serve
from robustsurg_deploy.service import api

def read_image(*arguments, read=api.read_image):
    while os.path.exists("stall"):
        time.sleep(0.05)
    return read(*arguments)

api.read_image = read_image
serve()
"""


class Server:
    def __init__(self, folder):
        self.folder = folder
        self.scratch = folder / "scratch"
        self.port = free_port()

    @contextlib.contextmanager
    def running(self, command):
        self.scratch.mkdir()
        command = [*command, "--port", str(self.port)]
        environment = os.environ | {"TMPDIR": str(self.scratch)}
        url = f"http://127.0.0.1:{self.port}"
        with (
            (self.folder / "log").open("wb") as log,
            subprocess.Popen(command, env=environment, cwd=self.folder, stderr=log) as self.process,
            httpx.Client(base_url=url, headers=TOKEN, trust_env=False, timeout=120) as self.client,
        ):
            try:
                wait_for_port(self.port, self.process)
                self.client.get("/health")  # by now it handles signals
                yield self
            finally:
                self.process.kill()

    def complaints(self):
        """What it has printed since its greeting."""
        return (self.folder / "log").read_text().rpartition("Ctrl-C stops")[2].partition("\n")[2]

    def send(self, content, promised=None, path="/v1/segment"):
        """Posts without waiting for the answer. To leave the upload open, promise more bytes."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)
        length = {"Content-Length": str(promised or len(content))}
        connection.request("POST", path, content, TOKEN | length)
        return connection


class Service(Server):
    def stream(self, headers=TOKEN, **options):
        address = f"ws://127.0.0.1:{self.port}/v1/stream"
        return connect(address, additional_headers=headers, proxy=None, open_timeout=120, **options)

    def metric(self, name, route=None):
        lines = dict(line.rsplit(" ", 1) for line in self.client.get("/metrics").text.splitlines())
        return float(lines[f"robustsurg_{name}" + (f'{{route="{route}"}}' if route else "")])

    @contextlib.contextmanager
    def stalled(self):
        (self.folder / "stall").touch()
        try:
            yield
        finally:
            (self.folder / "stall").unlink()


def running_service(folder, *options, prelude=""):
    """`prelude` is Python that the server's process runs first."""
    command = [sys.executable, "-c", prelude + SERVICE, "--token", "s3cret", *options]
    return Service(folder).running(command)
