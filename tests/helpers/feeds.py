"""Real streams on loopback."""

import contextlib
import http.server
import io
import socket
import subprocess
import threading
import time

import av
import PIL.Image

from tests.helpers.clips import numbered
from tests.helpers.prerequisites import require_program


def free_port(kind=socket.SOCK_STREAM):
    with socket.socket(socket.AF_INET, kind) as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for_port(port, process):
    while process.poll() is None:
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return
        time.sleep(0.1)
    raise RuntimeError(f"{process.args} ended with {process.returncode}")


class Camera:
    """Sends H.264 at 25 frames a second between `start` and `stop`."""

    def __init__(self, url, kind, **options):
        self._target = url, kind, options
        self._stop = threading.Event()

    def start(self):
        self._stop.clear()
        sending = threading.Event()
        self._thread = threading.Thread(target=self._send, args=[sending], daemon=True)
        self._thread.start()
        assert sending.wait(20)

    def stop(self):
        self._stop.set()
        self._thread.join()

    def _send(self, sending):
        url, kind, options = self._target
        with av.open(url, "w", kind, container_options=options) as container:
            settings = {"tune": "zerolatency", "preset": "ultrafast", "g": "5"}
            stream = container.add_stream("libx264", 25, settings, width=128, height=96)
            for index, picture in enumerate(numbered(56) * 60):
                frame = av.VideoFrame.from_ndarray(picture, "rgb24")
                frame.pts = index
                container.mux(stream.encode(frame))
                if index == 5:
                    sending.set()
                if self._stop.wait(0.04):
                    return


class WebCamera(http.server.ThreadingHTTPServer):
    """Sends one picture as MJPEG over HTTP while `is_up`, and counts who is connected."""

    def __init__(self, picture):
        super().__init__(("127.0.0.1", 0), _SendPictures)
        content = io.BytesIO()
        PIL.Image.fromarray(picture).save(content, "JPEG")
        self.jpeg = content.getvalue()
        self.is_up = False
        self.watchers = 0
        self.url = f"http://127.0.0.1:{self.server_port}/video"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *error):
        self.is_up = False
        self.shutdown()
        super().__exit__(*error)


class _SendPictures(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        camera = self.server
        if not camera.is_up:
            return
        self.send_response(200)
        self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        self.end_headers()
        head = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n"
        camera.watchers += 1
        with contextlib.suppress(OSError):
            while camera.is_up:
                self.wfile.write(head % len(camera.jpeg) + camera.jpeg + b"\r\n")
                time.sleep(0.1)
        camera.watchers -= 1

    def log_message(self, *arguments):
        pass


@contextlib.contextmanager
def rtsp_server(folder, user, password):
    """MediaMTX with only RTSP on, only on loopback. Yields its port."""
    port = free_port()
    settings = (
        f"rtspAddress: 127.0.0.1:{port}\nrtmp: no\n"
        f"authInternalUsers: [{{user: {user}, pass: {password}, "
        "permissions: [{action: publish}, {action: read}]}]\n"
    )
    with _mediamtx(folder, settings, [port]):
        yield port


@contextlib.contextmanager
def tls_server(certificate):
    """MediaMTX with only RTSPS and RTMPS on, only on loopback. Yields their ports by scheme."""
    ports = {"rtsps": free_port(), "rtmps": free_port()}
    settings = "".join(
        f"{name}Encryption: strict\n{name}sAddress: 127.0.0.1:{ports[f'{name}s']}\n"
        f"{name}ServerCert: {certificate}\n{name}ServerKey: {certificate.with_suffix('.key')}\n"
        for name in ("rtsp", "rtmp")
    )
    with _mediamtx(certificate.parent, settings, ports.values()):
        yield ports


@contextlib.contextmanager
def _mediamtx(folder, settings, ports):
    program = require_program("mediamtx")
    common = "rtspTransports: [tcp]\nhls: no\nwebrtc: no\nsrt: no\npaths: {all_others: }\n"
    (folder / "server.yml").write_text(common + settings)
    with subprocess.Popen([program, "server.yml"], cwd=folder, stdout=subprocess.DEVNULL) as server:
        try:
            for port in ports:
                wait_for_port(port, server)
            yield
        finally:
            server.kill()
