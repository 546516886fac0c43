"""The stages around the model, timed one at a time. In a real run they overlap. Needs PyAV."""

import contextlib
import itertools
import time
from dataclasses import replace

from robustsurg_deploy.bench.timing import WARM_UP, StageTimes
from robustsurg_deploy.drawing.overlay import Overlay
from robustsurg_deploy.runtime.segmenter import Segmenter
from robustsurg_deploy.support.arrays import Image
from robustsurg_deploy.support.scratch import scratch_folder
from robustsurg_deploy.support.stopwatch import Stopwatch
from robustsurg_deploy.video.frame import DEFAULT_RATE, RgbFrame
from robustsurg_deploy.video.source import Source
from robustsurg_deploy.video.writing.writer import VideoWriter

MAX_HELD_BYTES = 300_000_000


def read_frames(source: Source, count: int) -> tuple[list[Image], list[float]]:
    """Up to `count` frames, as many as are fair to hold, and the seconds each took to decode."""
    frames: list[Image] = []
    times: list[float] = []
    with contextlib.closing(source.frames()) as decoded:
        started = time.perf_counter()
        for frame in itertools.islice(decoded, count):
            decoded_at = time.perf_counter()
            times.append(decoded_at - started)
            started = decoded_at
            frames.append(frame.pixels)
            if len(frames) * frame.pixels.nbytes > MAX_HELD_BYTES:
                break
    if len(times) > 1:
        del times[0]  # it includes opening the file
    return frames, times


def time_outputs(segmenter: Segmenter, frames: list[Image], count: int) -> dict[str, list[float]]:
    """Drawing, and the time that the encoder holds up its caller."""
    result = segmenter(frames[0])
    overlay = Overlay(segmenter.description)
    times = StageTimes()
    with scratch_folder() as folder:
        writer = VideoWriter(folder / "overlay.mp4", DEFAULT_RATE)
        for index in range(-WARM_UP, count):
            pixels = frames[index % len(frames)]
            if pixels.shape != result.frame.shape:
                pixels = result.frame
            frame = RgbFrame(
                index=index, time=float(index / DEFAULT_RATE), duration=0, pixels=pixels
            )
            stopwatch = Stopwatch()
            drawn = overlay(replace(result, source=frame))
            stopwatch.end_stage("draw")
            writer.write(frame.with_picture(drawn))
            stopwatch.end_stage("encode")
            if index >= 0:
                times.add(stopwatch.stage_seconds)
        writer.close()
    return times.seconds


def frame_ages(segmenter: Segmenter, source: Source, count: int) -> list[float]:
    """Seconds from a live frame's arrival to its mask."""
    with contextlib.closing(segmenter.stream(source)) as results:
        taken = itertools.islice(results, count)
        return [time.perf_counter() - (result.source.arrived or 0) for result in taken]
