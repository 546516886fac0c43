"""100,000 frames of a live source through the overlay and the report: is anything growing?"""

import itertools
import tempfile
import threading
import time
from collections.abc import Generator
from pathlib import Path

import av
import numpy as np
import psutil

from benchmarks.common import Figures
from robustsurg_deploy import Result, Segmenter
from robustsurg_deploy.export.model_file import export_model
from robustsurg_deploy.jobs.job import run_job
from robustsurg_deploy.jobs.plan import Outputs
from robustsurg_deploy.support.stopping import Stop
from robustsurg_deploy.video.frame import Frame, Slot, frame_at
from robustsurg_deploy.video.phantom import Phantom
from robustsurg_deploy.video.reading.live import LiveSource
from robustsurg_deploy.video.span import Span

FRAMES = 100_000
PERIOD = 1001 / 30000  # on the feed's clock, which runs ahead of the wall's to keep this short
FEED_RATE = 250
INPUT_SIZE = (48, 64)
FRAME_SIZE = (96, 170)


def measure(data: Path) -> Figures:
    phantom = Phantom(size=FRAME_SIZE)
    done = threading.Event()
    pictures = [phantom.draw(index / 25)[0] for index in range(200)]

    def feed(stop: Stop) -> Generator[Frame, None, None]:
        for index in itertools.count():
            if done.wait(1 / FEED_RATE):
                return
            pixels = pictures[index % len(pictures)]
            yield frame_at(Slot(index, index * PERIOD, PERIOD), pixels, arrived=time.perf_counter())

    ages, memory = np.full((2, FRAMES), np.nan)
    counter = itertools.count()
    times = [0.0, 0.0]

    def watch(result: Result) -> None:
        number = next(counter)
        if number < FRAMES:
            ages[number] = 1000 * (time.perf_counter() - (result.source.arrived or 0))
            if number % 100 == 0:
                memory[number] = psutil.Process().memory_info().rss / 1e6
        else:
            done.set()
        times[number > 0] = result.time

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        export_model("lite", folder / "small.onnx", size=INPUT_SIZE)
        outputs = Outputs(folder / "out.mp4", report=folder / "report")
        source = LiveSource("soak", feed, Span())
        outcome = run_job(Segmenter(folder / "small.onnx"), source, outputs, on_result=watch)
        with av.open(str(outputs.overlay)) as video:
            stamps = [float(p.pts * p.time_base) for p in video.demux() if p.pts is not None]
    return {
        "frames": outcome.frames,
        "frames_written": len(stamps),
        "dropped": outcome.dropped,
        "partial": outcome.partial,
        "last_timestamp_error_ms": round(1000 * (stamps[-1] - (times[1] - times[0])), 4),
        "memory_mb_by_tenth": np.nanmax(memory.reshape(10, -1), axis=1).round(1).tolist(),
        "frame_age_p50_ms_by_tenth": np.median(ages.reshape(10, -1), axis=1).round(1).tolist(),
    }
