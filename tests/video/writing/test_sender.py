import socket
import time
from fractions import Fraction

import numpy as np
import psutil
import pytest

from robustsurg_deploy.support.errors import RobustSurgError
from robustsurg_deploy.video.frame import Slot, frame_at
from robustsurg_deploy.video.writing import sender
from robustsurg_deploy.video.writing.encoding import Codec
from robustsurg_deploy.video.writing.sender import VideoSender
from tests.helpers.feeds import rtsp_server

NOISE = np.random.default_rng(0).integers(0, 255, (2, 360, 640, 3), np.uint8)  # fills buffers fast


@pytest.fixture(autouse=True)
def little_patience(monkeypatch):
    monkeypatch.setattr(sender, "TIMEOUT_S", 1)


def open_sender(url, **options):
    return VideoSender(url, Fraction(25), lambda size: Codec(threads=1), **options)


def write_until(sending, is_reached):
    """The test goes on only as long as `write` returns."""
    for _ in range(3000):
        if is_reached():
            return
        index = sending.offered
        sending.write(frame_at(Slot(index, index / 25, 0.04), NOISE[index % 2]))
        time.sleep(0.02)
    pytest.fail("it never happened")


def children():
    return set(psutil.Process().children())


def test_a_receiver_that_freezes_costs_only_its_own_frames_and_gets_more_later(tmp_path, caplog):
    before = children()
    with rtsp_server(tmp_path, "theatre", "hunter2") as port:
        (server,) = children() - before
        sending = open_sender(f"rtsp://theatre:hunter2@127.0.0.1:{port}/a", is_sole_output=False)
        write_until(sending, lambda: sending.sent)
        (relay,) = children() - before - {server}
        assert "hunter2" not in str(relay.cmdline())
        server.suspend()
        caplog.clear()
        write_until(sending, lambda: "does not answer" in caplog.text)
        server.resume()
        write_until(sending, lambda: "sending again" in caplog.text)
        sending.close()
    assert f"{sending.offered - sending.sent} of {sending.offered} frames" in caplog.messages[-1]
    assert "hunter2" not in caplog.text and children() == before


@pytest.mark.parametrize("scheme", ["rtsp", "rtmp"])
def test_a_receiver_that_never_answers_holds_up_nothing(scheme, caplog):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"{scheme}://127.0.0.1:{silent.getsockname()[1]}/a"
        sending = open_sender(url, is_sole_output=False)
        write_until(sending, lambda: "does not answer" in caplog.text)
        assert sending.offered > 2
        with pytest.raises(RobustSurgError, match="cannot send to it"):
            sending.close()


def test_a_sole_output_gives_up_on_a_receiver_that_is_not_there():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        sending = open_sender(f"tcp://127.0.0.1:{closed.getsockname()[1]}")
        with pytest.raises(RobustSurgError, match="refused"):
            write_until(sending, lambda: False)
