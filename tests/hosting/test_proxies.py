"""The service behind real proxies."""

import json

import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus

from tests.helpers.clips import encoded
from tests.helpers.proxies import NAME, PROXIES, Proxy
from tests.helpers.servers import FRAME, TOKEN, running_service


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with running_service(tmp_path_factory.mktemp("service"), "--allow-host", NAME) as service:
        yield service


@pytest.fixture(params=PROXIES)
def proxy(request, tmp_path, service):
    with Proxy(tmp_path).running(request.param, service) as proxy:
        yield proxy
    assert service.complaints() == ""


def test_requests_pass_over_tls_and_leave_nothing_with_the_proxy(proxy, service):
    expected = service.client.post("/v1/segment", content=encoded(FRAME)).json()
    # By default nginx refuses this, and buffers less on disk.
    large = encoded(FRAME) + bytes(3_000_000)
    for body in {"content": large}, {"files": {"image": large}}, {"content": iter([large])}:
        assert proxy.ask("POST", "/v1/segment", **body).json() == expected
    assert proxy.ask("POST", "/v1/segment", content=bytes(25_000_001)).status_code == 413
    assert proxy.ask("HEAD", "/health", {}).status_code == 200
    assert proxy.ask("GET", "/health/").headers["Location"] == f"https://{proxy.site}/health"
    assert proxy.ask("GET", "/metrics", {}).status_code == 401
    for origin, status in (f"https://{proxy.site}", 200), ("https://elsewhere.invalid", 403):
        assert proxy.ask("GET", "/metrics", TOKEN | {"Origin": origin}).status_code == status
    assert not [path for path in proxy.folder.glob("*.log") if path.read_bytes()]
    for buffers in proxy.folder.glob("buffers"):
        assert buffers.stat().st_mtime_ns <= (proxy.folder / "nginx.pid").stat().st_mtime_ns


def test_a_stream_passes_over_tls(proxy, segmenter):
    session = segmenter.session()
    with proxy.stream(origin=f"https://{proxy.site}") as stream:
        for time in 0, 0.04:
            stream.send(json.dumps({"time": time}))
            stream.send(encoded(FRAME))
            tracks = [each["track"] for each in json.loads(stream.recv())["instruments"]]
            assert tracks == [each.track for each in session(FRAME, time).instruments] != []
        stream.send("hello")
        with pytest.raises(ConnectionClosed, match="1003"):
            stream.recv()
    with pytest.raises(InvalidStatus, match="401"):
        proxy.stream(headers={})
    with pytest.raises(InvalidStatus, match="403"):
        proxy.stream(origin="https://elsewhere.invalid")
