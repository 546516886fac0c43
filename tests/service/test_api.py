import io
import json
import socket
import sys

import httpx
import numpy as np
import PIL.Image
import pytest
from pycocotools import mask as coco
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from robustsurg_deploy.service.schema import Answer
from robustsurg_deploy.video.phantom import Phantom
from tests.helpers.browser import running_app
from tests.helpers.waiting import eventually

FRAME = Phantom(size=(240, 426)).draw(0)[0]
TOKEN = {"Authorization": "Bearer s3cret"}
WITHOUT_HEAVY_EXTRAS = """
import sys
sys.modules.update(torch=None, gradio=None)
from robustsurg_deploy.cli.launch import serve
serve()
"""


def png(picture):
    PIL.Image.fromarray(picture).save(content := io.BytesIO(), "PNG")
    return content.getvalue()


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("service")


@pytest.fixture(scope="module")
def client(scratch):
    limits = "--max-mb", "1", "--max-megapixels", "1", "--max-clients", "2"
    command = [sys.executable, "-c", WITHOUT_HEAVY_EXTRAS, "--port", "PORT", "--token", "s3cret"]
    with (
        running_app([*command, *limits], scratch) as url,
        httpx.Client(base_url=url, headers=TOKEN, trust_env=False, timeout=60) as client,
    ):
        yield client


def stream(client, headers=TOKEN, **options):
    address = f"ws://127.0.0.1:{client.base_url.port}/v1/stream"
    return connect(address, additional_headers=headers, proxy=None, **options)


def metric(client, name, route):
    lines = dict(line.rsplit(" ", 1) for line in client.get("/metrics").text.splitlines())
    return float(lines[f'robustsurg_{name}{{route="{route}"}}'])


def test_answers_are_the_segmenters_own_and_leave_no_file(client, segmenter, scratch):
    expected = segmenter(FRAME)
    answer = Answer(**client.post("/v1/segment", content=png(FRAME)).json())
    assert answer.familiar == expected.familiar and tuple(answer.box) == expected.box
    assert answer.view == expected.view == "inside"
    mask = np.zeros_like(expected.mask)
    for name, runs in answer.masks.items():
        mask[coco.decode(runs.model_dump()) > 0] = segmenter.classes.index(name)
    assert np.array_equal(mask, expected.mask)
    assert len(answer.instruments) == len(expected.instruments) > 0
    for given, instrument in zip(answer.instruments, expected.instruments, strict=True):
        assert given.name == instrument.name and given.track is None
        assert given.tip == pytest.approx(instrument.tip, abs=0.1)
        assert np.array_equal(coco.decode(given.mask.model_dump()), instrument.mask)

    picture = client.post("/v1/segment", content=png(FRAME), headers={"Accept": "image/png"})
    assert np.array_equal(PIL.Image.open(io.BytesIO(picture.content)), expected.mask)
    assert picture.headers["X-View"] == "inside"
    assert metric(client, "latency_seconds_count", "segment") >= 2
    assert not [path for path in scratch.rglob("*") if path.is_file()]


def test_health_names_what_runs_and_the_description_needs_no_other_host(client, segmenter):
    health = client.get("/health", headers={"Authorization": ""}).json()
    assert (health["model"], health["backend"]) == ("lite", "openvino")
    assert health["precision"] == segmenter.backend.precision
    assert "/v1/segment" in client.get("/openapi.json").json()["paths"]
    assert client.get("/docs").status_code == 404


@pytest.mark.parametrize(
    ("content", "headers", "status"),
    [
        (b"not a picture", {}, 400),
        (b"", {}, 400),
        (png(FRAME)[:999], {}, 400),
        (bytes(1_000_001), {}, 413),
        (iter([bytes(600_000)] * 2), {}, 413),
        (png(np.zeros((1001, 1000), bool)), {}, 413),
        (png(FRAME), {"Authorization": "Bearer guess"}, 401),
        (png(FRAME), {"Origin": "http://elsewhere.invalid"}, 403),
        (png(FRAME), {"Origin": "null"}, 403),
        (png(FRAME), {"Host": "elsewhere.invalid"}, 400),
    ],
    ids=lambda value: value if isinstance(value, int) else "",
)
def test_bad_requests_are_refused(client, content, headers, status):
    assert client.post("/v1/segment", content=content, headers=headers).status_code == status


def test_clients_past_the_limit_are_refused_until_a_place_is_free(client):
    head = b"POST /v1/segment HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer s3cret\r\n"
    address = "127.0.0.1", client.base_url.port
    with socket.create_connection(address) as first, socket.create_connection(address) as second:
        for slow in first, second:
            slow.sendall(head + b"Content-Length: 9\r\n\r\n")
        eventually(lambda: metric(client, "clients", "segment") == 2)
        assert client.post("/v1/segment", content=png(FRAME)).status_code == 429
    eventually(lambda: client.post("/v1/segment", content=png(FRAME)).status_code == 200)
    with stream(client), stream(client), pytest.raises(InvalidStatus, match="503"):
        stream(client)
    eventually(lambda: metric(client, "clients", "stream") == 0)


def test_a_stream_keeps_tracks_survives_a_bad_frame_and_answers_the_newest(client, segmenter):
    session = segmenter.session()
    with stream(client) as socket:
        for time in 0, 0.04:
            socket.send(json.dumps({"time": time}))
            socket.send(png(FRAME))
            answer, expected = json.loads(socket.recv()), session(FRAME, time)
            assert answer["time"] == time
            tracks = [each["track"] for each in answer["instruments"]]
            assert tracks == [each.track for each in expected.instruments] != []
        socket.send(b"noise")
        assert "not an image" in json.loads(socket.recv())["error"]
        small, answers = png(FRAME[:16, :16]), []
        for _ in range(200):
            socket.send(small)
        while not answers or answers[-1]["index"] < 202:
            answers.append(json.loads(socket.recv()))
        assert answers[-1]["dropped"] == 200 - len(answers) > 0
        assert metric(client, "dropped_frames_total", "stream") == answers[-1]["dropped"]
        socket.send("hello")
        with pytest.raises(ConnectionClosed, match="send frames as binary"):
            socket.recv()


def test_a_stream_needs_the_token_and_no_other_sites_page(client):
    with pytest.raises(InvalidStatus, match="401"):
        stream(client, headers={})
    with pytest.raises(InvalidStatus, match="403"):
        stream(client, origin="http://elsewhere.invalid")
