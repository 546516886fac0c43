import contextlib
import functools
import http.server
import ssl
import subprocess
import threading
import time
from fractions import Fraction

import pytest

from robustsurg_deploy.support.errors import InputError, RobustSurgError
from robustsurg_deploy.video.frame import Slot, frame_at
from robustsurg_deploy.video.reading.sources import open_source
from robustsurg_deploy.video.writing.encoding import Codec
from robustsurg_deploy.video.writing.sender import VideoSender
from tests.helpers.clips import numbered, quadrants, write_clip
from tests.helpers.feeds import tls_server
from tests.helpers.prerequisites import require_program


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    """Its own authority, for the name localhost only. The key is beside it."""
    path = tmp_path_factory.mktemp("tls") / "server.crt"
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2"
    names = "-subj /CN=theatre -addext subjectAltName=DNS:localhost"
    files = ["-out", path, "-keyout", path.with_suffix(".key")]
    command = [require_program("openssl"), *request.split(), *names.split(), *files]
    subprocess.run(command, check=True, capture_output=True)
    return path


@pytest.fixture(scope="module")
def ports(certificate):
    with tls_server(certificate) as by_scheme:
        yield by_scheme


@contextlib.contextmanager
def publishing(url, ca_file):
    """Enters once some frames are through."""
    sender = VideoSender(url, Fraction(25), lambda size: Codec(threads=1), ca_file)
    done = threading.Event()

    def write():
        sender.write(frame_at(Slot(sender.offered, sender.offered / 25, 0.04), quadrants()))
        time.sleep(0.02)

    def go_on():
        while not done.is_set():
            write()

    while sender.sent < 60:
        write()
    writer = threading.Thread(target=go_on)
    writer.start()
    try:
        yield
    finally:
        done.set()
        writer.join()
        sender.close()


def first_frame(url, ca_file=None):
    with contextlib.closing(open_source(url, ca_file=ca_file).frames()) as frames:
        return next(frames)


def check_reading(url, certificate):
    assert first_frame(url, certificate).size == (96, 128)
    with pytest.raises(InputError, match="certificate"):
        first_frame(url)
    with pytest.raises(InputError, match="certificate"):
        first_frame(url.replace("localhost", "127.0.0.1"), certificate)


@pytest.mark.parametrize("scheme", ["rtsps", "rtmps"])
def test_streams_go_only_to_and_from_a_trusted_server(scheme, ports, certificate):
    url = f"{scheme}://localhost:{ports[scheme]}/live/{scheme}"
    with pytest.raises(RobustSurgError, match="certificate"), publishing(url, None):
        pass
    with publishing(url, certificate):
        check_reading(url, certificate)


def test_a_web_server_must_be_trusted_too(tmp_path, certificate, monkeypatch):
    write_clip(tmp_path / "a.mkv", numbered(3))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, certificate.with_suffix(".key"))
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"https://localhost:{server.server_port}/a.mkv"
        check_reading(url, certificate)
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert first_frame(url).index == 0
        server.shutdown()


def test_a_file_that_holds_no_certificate_is_named(tmp_path):
    (tmp_path / "ca.pem").write_text("notes")
    with pytest.raises(InputError, match=r"ca\.pem: not a readable file of PEM"):
        first_frame("rtsps://127.0.0.1:1/scope", tmp_path / "ca.pem")
