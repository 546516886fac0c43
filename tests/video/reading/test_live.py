import functools
import http.server
import itertools
import json
import signal
import socket
import subprocess
import threading
import time

import numpy as np
import pytest

from robustsurg_deploy.support.errors import InputError
from robustsurg_deploy.support.stopping import Stop
from robustsurg_deploy.video.addresses import parse_address, without_secrets
from robustsurg_deploy.video.frame import RgbFrame
from robustsurg_deploy.video.reading.feeds import Patience
from robustsurg_deploy.video.reading.live import LiveSource
from robustsurg_deploy.video.reading.sources import open_source
from robustsurg_deploy.video.source import CutOffError
from robustsurg_deploy.video.span import Span
from tests.helpers.clips import number_of, numbered, read_clip, write_clip
from tests.helpers.feeds import Camera, free_port, rtsp_server
from tests.helpers.paths import COMMAND

PASSWORD = "hunter2"


@pytest.fixture(params=["udp", "rtsp"])
def feed(request, tmp_path):
    """A running camera and its URL."""
    if request.param == "udp":
        url = f"udp://127.0.0.1:{free_port(socket.SOCK_DGRAM)}?localaddr=127.0.0.1"
        yield from running(Camera(f"{url}&pkt_size=1316", "mpegts"), url)
    else:
        with rtsp_server(tmp_path, "theatre", PASSWORD) as port:
            url = f"rtsp://theatre:{PASSWORD}@127.0.0.1:{port}/scope"
            yield from running(Camera(url, "rtsp", rtsp_transport="tcp"), url)


def running(camera, url):
    camera.start()
    yield camera, url
    camera.stop()


def test_the_newest_frame_wins_and_the_rest_are_counted():
    taken, sent = threading.Event(), threading.Event()

    def burst(stop):
        for index in range(10):
            yield RgbFrame(index=index, time=index / 25, duration=0.04, pixels=None)
            taken.wait()
        sent.set()

    source = LiveSource("burst", burst, Span())
    frames = source.frames()
    assert next(frames).index == 0
    taken.set()
    sent.wait()
    assert [frame.index for frame in frames] == [9] and source.dropped == 8


def test_a_file_at_its_own_pace_skips_frames_for_a_slow_reader(tmp_path):
    source, seen = open_source(write_clip(tmp_path / "a.mp4", numbered(20)), live=True), []
    for frame in source.frames():
        seen.append(frame.index)
        assert number_of(frame.pixels) == frame.index
        time.sleep(0.3)
    assert seen[-1] == 19 and len(seen) + source.dropped == 20 and source.dropped > 5


def test_a_feed_reconnects_says_so_and_gives_up_in_the_end(feed, caplog):
    camera, url = feed
    frames = open_source(url, patience=Patience(timeout=2, reconnect_for=4)).frames()
    seen = list(itertools.islice(frames, 5))
    camera.stop()
    while "reconnecting" not in caplog.text:
        time.sleep(0.1)
    camera.start()
    seen += itertools.islice(frames, 5)
    assert "reconnected" in caplog.text
    assert (np.diff([(frame.index, frame.time) for frame in seen], axis=0) > 0).all()
    camera.stop()
    with pytest.raises(CutOffError, match="not back in 4 s") as raised:
        list(frames)
    assert PASSWORD not in caplog.text + str(raised.value)


@pytest.mark.parametrize("feed", ["rtsp"], indirect=True)
def test_ctrl_c_finishes_a_live_recording_and_no_password_is_kept(feed, refusal, tmp_path):
    _, url = feed
    line = refusal("segment", url.replace(PASSWORD, f"{PASSWORD}x"), "-o", tmp_path / "no.mp4")
    assert "no video received" in line and PASSWORD not in line
    out = tmp_path / "out"
    command = [*COMMAND, "segment", url, "-o", out / "a.mp4", "--report", out, "--masks", out]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as process:
        while len(list(out.glob("0*.png"))) < 10 and process.poll() is None:
            time.sleep(0.1)
        process.send_signal(signal.SIGINT)
        printed = process.communicate(timeout=60)[1]
    assert process.returncode == 0 and b"dropped" in printed
    assert len(read_clip(out / "a.mp4")[0]) >= 10 and not list(out.glob("*PARTIAL*"))
    assert PASSWORD.encode() not in printed + b"".join(path.read_bytes() for path in out.iterdir())


@pytest.mark.parametrize("feed", ["udp"], indirect=True)
def test_the_benchmark_reports_frame_age(feed, cli, tmp_path):
    cli("bench", "--video", feed[1], "--frames", 5, "--pace", 0, "--json", tmp_path / "b.json")
    assert json.loads((tmp_path / "b.json").read_text())["results"][0]["frame_age"]["p50"] > 0


def test_a_server_that_never_answers_times_out():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"rtsp://127.0.0.1:{silent.getsockname()[1]}/scope"
        with pytest.raises(InputError, match="timed out"):
            next(open_source(url, patience=Patience(timeout=0.5)).frames())


@pytest.fixture
def web_folder(tmp_path):
    """The URL of tmp_path on a server that cannot seek."""
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize("name", ["a.mkv", "a.ts", "a.h264"])
def test_a_recording_on_a_web_server_is_read_once(tmp_path, web_folder, name):
    write_clip(tmp_path / name, numbered(20))
    source = open_source(f"{web_folder}/{name}")
    assert not source.is_live
    assert [number_of(frame.pixels) for frame in source.frames()] == list(range(20))


def test_a_web_recording_whose_index_is_out_of_reach_says_so(tmp_path, web_folder):
    write_clip(tmp_path / "a.mp4", numbered(50))
    with pytest.raises(InputError, match="index comes last"):
        list(open_source(f"{web_folder}/a.mp4").frames())


def test_a_stop_ends_the_wait_for_a_silent_feed():
    def silent(stop):
        told.set()
        threading.Event().wait(30)
        yield

    told = Stop()
    assert list(LiveSource("silent", silent, Span()).frames(told)) == []


def test_cameras_are_named_by_number_and_a_missing_one_is_one_line(refusal, tmp_path):
    assert parse_address("camera:3").driver and parse_address("camera_3.mp4") is None
    assert "camera:97: no video received" in refusal("segment", "97", "-o", tmp_path / "a.mp4")


@pytest.mark.parametrize(
    "rest",
    [
        *("me:s3cret@host:554/a", "me:s3/c@ret@host:554", "host:554/s3cret?key=s3cret"),
        *("host:554/video?user=a@b.org&pw=s3cret", "me:s3@host:554?to=a@b.org", "host:554/a@b"),
    ],
)
def test_secrets_are_removed_wherever_they_are(rest):
    assert without_secrets(f"rtsp://{rest}") == "rtsp://host:554"
