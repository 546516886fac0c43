import json
import socket
import threading
import time

import pytest

from robustsurg_deploy import read_masks
from robustsurg_deploy.video.phantom import PhantomSource
from robustsurg_deploy.video.reading.feeds import Patience
from robustsurg_deploy.video.reading.sources import open_source
from tests.helpers.feeds import free_port, rtsp_server


def test_a_line_of_json_a_frame_and_nothing_else(cli, segmenter, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    printed = cli("segment", "--demo", "--end", "0.2", "--jsonl", "-").stdout
    lines = list(map(json.loads, printed.splitlines()))
    assert [line["index"] for line in lines] == list(range(5)) and not list(tmp_path.iterdir())
    assert list(lines[0]["areas"]) == segmenter.classes
    *_, last = segmenter.stream(PhantomSource(), end=0.2)
    tracks = [each["track"] for each in lines[4]["instruments"]]
    assert tracks == [each.track for each in last.instruments]
    cli("segment", "--demo", "--end", "0.2", "--jsonl", "out.jsonl")
    assert (tmp_path / "out.jsonl").read_text() == printed


def receive_while_sending(cli, url):
    received = []

    def receive():
        deadline = time.monotonic() + 30
        while not received and time.monotonic() < deadline:
            try:
                received.append(next(open_source(url, patience=Patience(timeout=10)).frames()))
            except ValueError:  # the server has no such stream yet
                time.sleep(0.1)

    (receiver := threading.Thread(target=receive)).start()
    ended = cli("segment", "--demo", "--end", "4", "-o", url)
    receiver.join()
    assert received[0].pixels.shape == (480, 854, 3)
    assert received[0].pixels[:20, :30].max() > 100  # the caption, in the black corner
    return ended


def test_the_overlay_goes_to_an_rtsp_server_and_its_password_nowhere(cli, tmp_path):
    with rtsp_server(tmp_path, "theatre", "hunter2") as port:
        ended = receive_while_sending(cli, f"rtsp://theatre:hunter2@127.0.0.1:{port}/overlay")
    assert "hunter2" not in ended.output


def test_the_overlay_goes_over_udp(cli):
    receive_while_sending(cli, f"udp://127.0.0.1:{free_port(socket.SOCK_DGRAM)}")


@pytest.mark.parametrize(
    ("scheme", "cause"), [("rtsp", "cannot send to it"), ("ftp", "use a file")]
)
def test_a_receiver_that_is_not_there_is_one_error(cli, scheme, cause):
    url = f"{scheme}://a:hunter2@127.0.0.1:{free_port()}/key"
    last = cli("segment", "--demo", "-o", url, status=1).stderr.splitlines()[-1]
    assert cause in last and "hunter2" not in last


def test_files_are_finished_although_the_receiver_never_was_there(cli, tmp_path):
    url = f"rtsp://127.0.0.1:{free_port()}/overlay"
    masks = tmp_path / "masks.mkv"
    printed = cli("segment", "--demo", "--end", "2", "-o", url, "--masks", masks, status=1).stderr
    assert "cannot send to it" in printed.splitlines()[-1] and f"Wrote {masks}" in printed
    assert list(read_masks(masks))[-1].index == 49 and not list(tmp_path.glob("*PARTIAL*"))
