"""robustsurg-serve against the same work in process, and under sixteen clients."""

import http.client
import io
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import psutil

from benchmarks.common import Figures, medians_ms, validation_frames
from robustsurg_deploy import Segmenter
from robustsurg_deploy.support.pictures import read_image
from tests.helpers.browser import running_app
from tests.helpers.paths import COMMAND

CLIENTS = 16
ROUNDS = 5
REQUESTS = 30


def measure(data: Path) -> Figures:
    frames = validation_frames(data)
    jpegs = [cv2.imencode(".jpg", frame[..., ::-1])[1].tobytes() for frame in frames]
    segmenter = Segmenter()

    def in_process(index: int) -> object:
        result = segmenter(read_image(io.BytesIO(jpegs[index % len(jpegs)])))
        return result.mask, result.instruments

    def post(connection: http.client.HTTPConnection, index: int, accept: str = "*/*") -> int:
        connection.request("POST", "/v1/segment", jpegs[index % len(jpegs)], {"Accept": accept})
        response = connection.getresponse()
        response.read()
        return response.status

    with (
        tempfile.TemporaryDirectory() as folder,
        running_app([*COMMAND, "serve", "--port", "PORT"], folder) as url,
    ):
        host = url.removeprefix("http://")
        server = psutil.Process().children()[-1]
        one = http.client.HTTPConnection(host)
        contenders = {
            "in_process": in_process,
            "json": lambda index: post(one, index),
            "png": lambda index: post(one, index, "image/png"),
        }
        times = medians_ms(contenders, 200)

        def client(number: int) -> list[int]:
            connection = http.client.HTTPConnection(host)
            return [post(connection, index) for index in range(REQUESTS)]

        statuses = Counter[int]()
        memory = []
        for _ in range(ROUNDS):
            with ThreadPoolExecutor(CLIENTS) as pool:
                for each in pool.map(client, range(CLIENTS)):
                    statuses.update(each)
            memory.append(round(server.memory_info().rss / 1e6))
    return {
        "median_ms": times,
        "share_of_in_process_rate": {
            name: round(times["in_process"] / times[name], 2) for name in ("json", "png")
        },
        "sixteen_clients": {"statuses": statuses, "memory_mb_by_round": memory},
    }
