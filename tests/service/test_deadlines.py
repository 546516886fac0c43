import select
import signal

import pytest
from websockets.exceptions import ConnectionClosed

from tests.helpers.clips import encoded
from tests.helpers.servers import FRAME, running_service
from tests.helpers.waiting import eventually

SMALL = encoded(FRAME[:32, :32])


def test_every_request_has_a_deadline(tmp_path):
    with running_service(tmp_path, "--max-seconds", "1") as service:
        # Fast enough for the limit on an upload's rate, but 100 s long.
        steady = service.send(b"", promised=1_000_000)
        while not select.select([steady.sock], [], [], 0.1)[0]:
            steady.send(bytes(1000))
        assert steady.getresponse().status == 408

        with service.stalled(), service.stream() as socket:
            waiting = [service.send(SMALL) for _ in range(4)]
            socket.send(SMALL)
            assert [each.getresponse().status for each in waiting] == [503] * 4
            with pytest.raises(ConnectionClosed, match="1013"):
                socket.recv()
        assert service.metric("late_requests_total") == 6
        assert service.metric("clients", "segment") == service.metric("uploads") == 0
        eventually(lambda: service.client.post("/v1/segment", content=SMALL).status_code == 200)
        assert service.complaints() == ""


def test_sigterm_under_load_answers_everyone_and_ends_quietly(tmp_path):
    with running_service(tmp_path) as service:
        with service.stalled(), service.stream() as socket:
            socket.send(SMALL)
            waiting = [service.send(SMALL) for _ in range(16)]
            unfinished = service.send(b"x", promised=1000)
            eventually(lambda: service.metric("clients", "segment") == 16)
            eventually(lambda: service.metric("uploads") == 1)
            service.process.send_signal(signal.SIGTERM)
            with pytest.raises(ConnectionClosed, match="1012"):
                socket.recv()
        # On a crowded machine the time may run out first. tests/hosting tells the two apart.
        assert {each.getresponse().status for each in waiting} <= {200, 503}
        service.process.send_signal(signal.SIGTERM)
        assert unfinished.getresponse().status == 503
        assert service.process.wait(120) == 0
        assert service.complaints() == ""
