"""SIGTERM at random moments of a busy live run: does it always stop, and how soon?"""

import collections
import contextlib
import http.server
import multiprocessing
import random
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import av
import cv2
import numpy as np

from benchmarks.common import Figures
from robustsurg_deploy.cli import launch
from robustsurg_deploy.video.phantom import Phantom

RUNS = 300
AT_ONCE = 2  # more runs than cores keep every thread short of time
HUNG_S = 30
PRELOADED = ["robustsurg_deploy.cli.segment_runs", "robustsurg_deploy.backends.cpu.openvino_cpu"]


class Camera(http.server.BaseHTTPRequestHandler):
    """Motion JPEG, faster than the model takes it."""

    picture = cv2.imencode(".jpg", Phantom(size=(240, 426)).draw(0)[0][..., ::-1])[1].tobytes()

    def do_GET(self) -> None:
        self.send_response(200)
        self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        self.end_headers()
        head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(self.picture)}\r\n\r\n"
        with contextlib.suppress(OSError):
            while True:
                self.wfile.write(head.encode() + self.picture + b"\r\n")
                time.sleep(0.01)

    def log_message(self, *arguments: object) -> None:
        pass


def segment(url: str, folder: str) -> None:
    outputs = "-o", f"{folder}/live.mp4", "--masks", f"{folder}/masks.mkv", "--report", folder
    sys.argv = ["robustsurg-segment", url, *outputs]
    with Path(folder, "log").open("w") as log, contextlib.redirect_stderr(log):
        launch.segment()


def stop_once(url: str, delay: float) -> tuple[str, float]:
    """How a run ended, and how many seconds after the signal."""
    with tempfile.TemporaryDirectory() as folder:
        run = multiprocessing.get_context("forkserver").Process(target=segment, args=(url, folder))
        run.start()
        while run.is_alive() and not Path(folder, "frames.csv").exists():
            time.sleep(0.02)
        time.sleep(delay)
        sent = time.perf_counter()
        run.terminate()
        run.join(HUNG_S)
        seconds = time.perf_counter() - sent
        if run.is_alive():
            run.kill()
            return "hung", seconds
        if run.exitcode or "Traceback" in Path(folder, "log").read_text():
            return f"status {run.exitcode}", seconds
        with av.open(f"{folder}/live.mp4") as video:
            rows = len(Path(folder, "frames.csv").read_text().splitlines()) - 1
            is_whole = video.streams.video[0].frames == rows
        return "finished" if is_whole else "outputs disagree", seconds


def measure(data: Path) -> Figures:
    multiprocessing.set_forkserver_preload(PRELOADED)
    delays = [random.Random(run).uniform(0, 0.4) for run in range(RUNS)]
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Camera) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        urls = [f"http://127.0.0.1:{server.server_port}/video"] * RUNS
        with ThreadPoolExecutor(AT_ONCE) as pool:
            endings, seconds = zip(*pool.map(stop_once, urls, delays), strict=True)
        server.shutdown()
    return {
        "endings": collections.Counter(endings),
        "seconds_to_stop_p50_max": np.percentile(seconds, [50, 100]).round(2).tolist(),
    }
