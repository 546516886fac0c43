"""Whole-video throughput beside the loop that a user would otherwise write."""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
import segmentation_models_pytorch as smp
import torch

from benchmarks.common import Figures, onnxruntime_runner, yardstick_ms
from robustsurg_deploy import Segmenter
from robustsurg_deploy.jobs.job import run_job
from robustsurg_deploy.jobs.plan import Outputs
from robustsurg_deploy.support.arrays import Array, Size
from robustsurg_deploy.video.reading.sources import open_source

ROUNDS = 3


def opencv_loop(video: Path, out: Path, infer: Callable[[Array], Array], size: Size) -> int:
    """Read, infer, draw, write. It is spared our legend, outlines and smoothing, and writes
    MPEG-4 Part 2, since OpenCV's wheels have no H.264 encoder."""
    reader = cv2.VideoCapture(str(video))
    count = 0
    frame_size = (
        int(reader.get(cv2.CAP_PROP_FRAME_WIDTH)),
        int(reader.get(cv2.CAP_PROP_FRAME_HEIGHT)),
    )
    writer = cv2.VideoWriter(str(out), cv2.VideoWriter.fourcc(*"mp4v"), 25, frame_size)
    palette = np.random.default_rng(0).integers(0, 255, (13, 3), np.uint8)
    while (frame := reader.read()[1]) is not None:
        batch = cv2.dnn.blobFromImage(frame, 1 / 58, size[::-1], (124, 116, 104), swapRB=True)
        colours = palette[infer(batch)[0].argmax(axis=0)]
        colours = cv2.resize(colours, frame_size, interpolation=cv2.INTER_NEAREST)
        writer.write(cv2.addWeighted(frame, 0.6, colours, 0.4, 0))
        count += 1
    writer.release()
    return count


def measure(data: Path) -> Figures:
    video = data / "videos/cholecystectomy_720p.mp4"
    segmenter = Segmenter(backend="openvino")
    size = segmenter.description.input_size
    peer = smp.DeepLabV3Plus("resnet18", encoder_weights=None, classes=13).eval()
    exported = onnxruntime_runner(peer, (1, 3, *size))

    @torch.inference_mode()
    def eager(batch: Array) -> Array:
        return peer(torch.from_numpy(batch)).numpy()

    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "out.mp4")
        runs: dict[str, Callable[[], int]] = {
            "ours": lambda: (
                run_job(segmenter, open_source(video), Outputs(out, overwrite=True)).frames
            ),
            "smp onnxruntime": lambda: opencv_loop(video, out, exported, size),
            "smp torch": lambda: opencv_loop(video, out, eager, size),
        }
        times: dict[str, list[float]] = {name: [] for name in ["yardstick", *runs]}
        for _ in range(ROUNDS):
            times["yardstick"].append(yardstick_ms())
            for name, run in runs.items():
                started = time.perf_counter()
                frames = run()
                times[name].append(1000 * (time.perf_counter() - started) / frames)
    medians = {name: round(float(np.median(each)), 2) for name, each in times.items()}
    ratios = {name: round(medians[name] / medians["ours"], 2) for name in runs if name != "ours"}
    return {"ms_a_frame": medians, "our_throughput_over": ratios}
