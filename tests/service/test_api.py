import io
import json
import re

import numpy as np
import PIL.Image
import pytest
from pycocotools import mask as coco
from websockets.exceptions import ConnectionClosed, InvalidStatus

from robustsurg_deploy.service.schema import Answer
from tests.helpers.clips import encoded
from tests.helpers.servers import FRAME, running_service
from tests.helpers.waiting import eventually

FORM = {"Content-Type": "multipart/form-data; boundary=edge"}
FILE_PART = b'--edge\r\nContent-Disposition: form-data; name="a"; filename="a.png"\r\n\r\n'


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    limits = "--max-mb", "2", "--max-megapixels", "1", "--max-clients", "2"
    with running_service(tmp_path_factory.mktemp("service"), *limits) as service:
        yield service


@pytest.fixture
def client(service):
    yield service.client
    assert service.complaints() == ""


def test_answers_are_the_segmenters_own_and_leave_no_file(service, client, segmenter):
    expected = segmenter(FRAME)
    answer = Answer(**client.post("/v1/segment", content=encoded(FRAME)).json())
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

    picture = client.post("/v1/segment", content=encoded(FRAME), headers={"Accept": "image/png"})
    assert np.array_equal(PIL.Image.open(io.BytesIO(picture.content)), expected.mask)
    assert picture.headers["X-View"] == "inside"
    assert service.metric("latency_seconds_count", "segment") >= 2
    assert not [path for path in service.scratch.rglob("*") if path.is_file()]


def test_health_names_what_runs_and_the_description_needs_no_other_host(client, segmenter):
    health = client.get("/health", headers={"Authorization": ""}).json()
    assert (health["model"], health["backend"]) == ("lite", "openvino")
    assert health["precision"] == segmenter.backend.precision
    assert client.head("/health", headers={"Authorization": ""}).status_code == 200
    assert "/v1/segment" in client.get("/openapi.json").json()["paths"]
    assert client.get("/docs").status_code == 404


@pytest.mark.parametrize(
    ("content", "headers", "status"),
    [
        (b"not a picture", {}, 400),
        (b"", {}, 400),
        (encoded(FRAME)[:999], {}, 400),
        (bytes(2_000_001), {}, 413),
        (iter([bytes(1_200_000)] * 2), {}, 413),
        (encoded(np.zeros((1001, 1000), bool)), {}, 413),
        (encoded(FRAME), {"Authorization": "Bearer guess"}, 401),
        (encoded(FRAME), {"Origin": "http://elsewhere.invalid"}, 403),
        (encoded(FRAME), {"Origin": "null"}, 403),
        (encoded(FRAME), {"Origin": "http://["}, 403),
        (encoded(FRAME), {"Host": "elsewhere.invalid"}, 400),
        (encoded(FRAME), {"Host": "["}, 400),
    ],
    ids=lambda value: value if isinstance(value, int) else "",
)
def test_bad_requests_are_refused(client, content, headers, status):
    assert client.post("/v1/segment", content=content, headers=headers).status_code == status


def test_a_form_gets_the_same_answer_and_never_reaches_the_disk(service, client):
    expected = client.post("/v1/segment", content=encoded(FRAME)).json()
    padded = encoded(FRAME) + bytes(1_500_000)  # form parsers put a file of this size on the disk
    before = service.scratch.stat().st_mtime_ns
    for field, content in ("image", encoded(FRAME)), ("file", padded):
        form = {"files": {field: ("Müller 1.png", content)}, "data": {"note": "ignored"}}
        assert client.post("/v1/segment", **form).json() == expected
    assert service.scratch.stat().st_mtime_ns == before


@pytest.mark.parametrize(
    ("request_", "cause"),
    [
        ({"files": {"a": encoded(FRAME), "b": encoded(FRAME)}}, "exactly one file"),
        ({"files": {"image": (None, "frame.jpg")}}, "exactly one file"),
        ({"files": {"image": encoded(FRAME)}, "data": {"note": ["x"] * 101}}, "at most 100 fields"),
        ({"files": {"image": b"noise"}}, "not an image"),
        ({"files": {"image": bytes(2_000_001)}}, "past the limit of 2 MB"),
        ({"content": FILE_PART + encoded(FRAME), "headers": FORM}, "exactly one file"),
        ({"content": encoded(FRAME), "headers": FORM}, "multipart form|exactly one file"),
        ({"content": b"--edge\r\n\0\r\n", "headers": FORM}, "multipart form"),
        ({"content": b"", "headers": {"Content-Type": "multipart/form-data"}}, "no boundary"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_faulty_form_is_told_its_fault(client, request_, cause):
    response = client.post("/v1/segment", **request_)
    assert response.is_client_error and re.search(cause, response.json()["detail"])


def test_clients_past_the_limit_are_refused_until_a_place_is_free(service, client):
    with service.stalled():
        waiting = [service.send(encoded(FRAME)) for _ in range(2)]
        eventually(lambda: service.metric("clients", "segment") == 2)
        assert client.post("/v1/segment", content=encoded(FRAME)).status_code == 429
    assert [each.getresponse().status for each in waiting] == [200, 200]
    assert client.post("/v1/segment", content=encoded(FRAME)).status_code == 200
    with service.stream(), service.stream(), pytest.raises(InvalidStatus, match="503"):
        service.stream()
    eventually(lambda: service.metric("clients", "stream") == 0)


def test_slow_uploads_take_no_place_but_their_bytes_are_bounded(service, client):
    slow = [service.send(b"x", promised=1000) for _ in range(32)]
    eventually(lambda: service.metric("uploads") == 32)
    assert client.post("/v1/segment", content=encoded(FRAME)).status_code == 200
    slow += [service.send(bytes(1_999_000), promised=2_000_000) for _ in range(2)]
    eventually(lambda: client.post("/v1/segment", content=bytes(5000)).status_code == 429)
    for connection in slow:
        connection.close()
    eventually(lambda: service.metric("uploads") == 0)
    assert client.post("/v1/segment", content=encoded(FRAME)).status_code == 200


def test_a_stream_keeps_tracks_survives_a_bad_frame_and_answers_the_newest(
    service, client, segmenter
):
    session = segmenter.session()
    with service.stream() as socket:
        for time in 0, 0.04:
            socket.send(json.dumps({"time": time}))
            socket.send(encoded(FRAME))
            answer, expected = json.loads(socket.recv()), session(FRAME, time)
            assert answer["time"] == time
            tracks = [each["track"] for each in answer["instruments"]]
            assert tracks == [each.track for each in expected.instruments] != []
        socket.send(b"noise")
        assert "not an image" in json.loads(socket.recv())["error"]
        small, answers = encoded(FRAME[:16, :16]), []
        for _ in range(200):
            socket.send(small)
        while not answers or answers[-1]["index"] < 202:
            answers.append(json.loads(socket.recv()))
        assert answers[-1]["dropped"] == 200 - len(answers) > 0
        assert service.metric("dropped_frames_total", "stream") == answers[-1]["dropped"]


@pytest.mark.parametrize(
    "text",
    ["hello", "[" * 100_000, '{"time":' * 5000, '{"time": NaN}', '{"time": %s}' % ("9" * 5000)],
    ids=lambda text: text[:12],
)
def test_a_stream_is_closed_on_text_that_is_no_time(service, client, text):
    with service.stream() as socket:
        socket.send(text)
        with pytest.raises(ConnectionClosed, match="send frames as binary"):
            socket.recv()


def test_a_stream_is_closed_on_an_image_sent_as_text(service, client):
    with service.stream() as socket, pytest.raises(ConnectionClosed, match="1007"):
        socket.send(encoded(FRAME), text=True)
        socket.recv()


def test_a_stream_is_closed_on_a_frame_past_the_limit(service, client):
    with service.stream() as socket, pytest.raises(ConnectionClosed):
        socket.send(bytes(2_000_001))
        socket.recv()
    eventually(lambda: service.metric("clients", "stream") == 0)


def test_a_stream_needs_the_token_and_no_other_sites_page(service, client):
    with pytest.raises(InvalidStatus, match="401"):
        service.stream(headers={})
    with pytest.raises(InvalidStatus, match="403"):
        service.stream(origin="http://elsewhere.invalid")
