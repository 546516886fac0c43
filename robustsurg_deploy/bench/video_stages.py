"""The stages around the model, timed one at a time. In a real run they overlap. Needs PyAV."""

import contextlib
import itertools
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from robustsurg_deploy.bench.timing import WARM_UP, StageClock
from robustsurg_deploy.drawing.overlay import Overlay
from robustsurg_deploy.runtime.segmenter import Segmenter
from robustsurg_deploy.support.arrays import Image
from robustsurg_deploy.video.frame import DEFAULT_RATE, Source
from robustsurg_deploy.video.writing.writer import VideoWriter

MAX_HELD_BYTES = 300_000_000


def read_frames(source: Source, count: int) -> tuple[list[Image], list[float]]:
    """Up to `count` frames, as many as are fair to hold, and the seconds each took to decode."""
    frames, clock = list[Image](), StageClock()
    with contextlib.closing(source.frames()) as decoded:
        clock.start()
        for frame in itertools.islice(decoded, count):
            clock.lap("decode")
            frames.append(frame.pixels)
            if len(frames) * frame.pixels.nbytes > MAX_HELD_BYTES:
                break
    times = clock.times["decode"]
    return frames, times[1:] or times  # the first includes opening the file


def time_outputs(segmenter: Segmenter, frames: list[Image], count: int) -> dict[str, list[float]]:
    """Drawing, and the time that the encoder holds up its caller."""
    result, overlay, clock = segmenter(frames[0]), Overlay(segmenter.description), StageClock()
    with tempfile.TemporaryDirectory() as folder:
        writer = VideoWriter(Path(folder, "overlay.mp4"), DEFAULT_RATE)
        for index in range(-WARM_UP, count):
            pixels = frames[index % len(frames)]
            if pixels.shape != result.frame.shape:
                pixels = result.frame
            frame = replace(result.source, pixels=pixels, time=float(index / DEFAULT_RATE))
            clock.start(counts=index >= 0)
            drawn = overlay(replace(result, source=frame))
            clock.lap("draw")
            writer.write(replace(frame, pixels=drawn))
            clock.lap("encode")
        writer.close()
    return clock.times


def frame_ages(segmenter: Segmenter, source: Source, count: int) -> list[float]:
    """Seconds from a live frame's arrival to its mask."""
    with contextlib.closing(segmenter.stream(source)) as results:
        taken = itertools.islice(results, count)
        return [time.perf_counter() - (result.source.arrived or 0) for result in taken]
