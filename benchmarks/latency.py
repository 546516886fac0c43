"""The bundled models from an 854x480 frame to its mask, against the yardstick and plain PyTorch."""

import itertools
import time
from collections.abc import Callable
from pathlib import Path

import cv2

from benchmarks.common import (
    Figures,
    medians_ms,
    on_frames,
    plain_pytorch,
    validation_frames,
    yardstick,
)
from robustsurg_deploy import Segmenter
from robustsurg_deploy.bench.timing import interleave, percentiles
from robustsurg_deploy.support.arrays import Image
from robustsurg_deploy.video.reading.sources import open_source

RATE = 25
SESSION_FRAMES = 500
FRAME_SIZE = (480, 854)
PACING_ROUNDS, PACING_FRAMES = 5, 50


def ways_to_run() -> dict[str, Segmenter]:
    return {
        "lite": Segmenter("lite", "openvino"),
        "tiny": Segmenter("tiny", "openvino"),
        "lite on onnxruntime": Segmenter("lite", "onnxruntime"),
        "lite on torch": Segmenter("lite", "torch"),
    }


def in_yardsticks(times_ms: dict[str, float], yardstick_ms: float) -> Figures:
    return {
        name: {"ms": round(ms, 1), "yardsticks": round(ms / yardstick_ms, 2)}
        for name, ms in times_ms.items()
    }


def frame_to_mask(frames: list[Image]) -> Figures:
    contenders = {name: on_frames(model, frames) for name, model in ways_to_run().items()}
    contenders["plain pytorch"] = on_frames(plain_pytorch("lite"), frames)
    times = medians_ms({"yardstick": yardstick()} | contenders, 200)
    return in_yardsticks(times, times["yardstick"])


def session_of(model: str, frames: list[Image]) -> Callable[[int], object]:
    """Smoothing, instruments with their tracks, and the full-size mask."""
    session = Segmenter(model, "openvino").session()
    coming = itertools.cycle(frames)
    return lambda index: session(next(coming)).mask


def paced_sessions(data: Path) -> Figures:
    """On a clip with two instruments. The yardstick is paced with them."""
    clip = itertools.islice(open_source(data / "clips/video25.mp4").frames(), SESSION_FRAMES)
    frames = [cv2.resize(frame.pixels, FRAME_SIZE[::-1]) for frame in clip]
    sessions = {model: session_of(model, frames) for model in ("lite", "tiny")}
    times = interleave({"yardstick": yardstick()} | sessions, SESSION_FRAMES, RATE)
    unit = percentiles(times["yardstick"])["p50"]
    return {name: in_yardsticks(percentiles(each), unit) for name, each in times.items()}


def stay_awake(seconds: float) -> None:
    end = time.perf_counter() + seconds
    while time.perf_counter() < end:
        pass


def cost_of_pacing(frames: list[Image]) -> Figures:
    """`tiny`, which idles longest, in ms. One thread has no helper that must be woken."""
    runs = {
        "all threads": on_frames(Segmenter("tiny", "openvino"), frames),
        "one thread": on_frames(Segmenter("tiny", "openvino", threads=1), frames),
    }
    waits: dict[str, Callable[[float], None]] = {
        "flat out": lambda seconds: None,
        "paced": time.sleep,
        "paced but awake": stay_awake,
    }
    seconds: dict[str, list[float]] = {}
    for _, name, way in itertools.product(range(PACING_ROUNDS), runs, waits):
        times = interleave({name: runs[name]}, PACING_FRAMES, RATE, waits[way])[name]
        seconds.setdefault(f"{name}, {way}", []).extend(times)
    return {name: percentiles(each) for name, each in seconds.items()}


def measure(data: Path) -> Figures:
    frames = validation_frames(data)
    return {
        "frame to mask": frame_to_mask(frames),
        "paced sessions": paced_sessions(data),
        "pacing": cost_of_pacing(frames),  # last, since `threads` also limits OpenCV
    }
