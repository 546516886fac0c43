"""The yardstick, and the real footage that several benchmarks share."""

import functools
import itertools
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from robustsurg_deploy.bench.timing import interleave
from robustsurg_deploy.data.datasets import open_dataset
from robustsurg_deploy.support.arrays import Image
from robustsurg_deploy.support.pictures import read_image

Figures = dict[str, Any]


def onnxruntime_runner(network: Any, shape: tuple[int, ...]) -> Callable[[Any], Any]:
    """Export and load a torch network as a user would, with every default."""
    import onnxruntime
    import torch

    program = torch.onnx.export(network.eval(), (torch.zeros(shape),), dynamo=True, verbose=False)
    assert program is not None
    session = onnxruntime.InferenceSession(program.model_proto.SerializeToString())
    return lambda batch: session.run(None, {session.get_inputs()[0].name: batch})[0]


@functools.cache
def yardstick() -> Callable[[int], object]:
    """torchvision's ResNet-18 at 224x224 in FP32 on onnxruntime: our unit of machine speed."""
    import torchvision

    batch = np.random.default_rng(0).random((1, 3, 224, 224), np.float32)
    run = onnxruntime_runner(torchvision.models.resnet18(), batch.shape)
    return lambda index: run(batch)


def medians_ms(contenders: Mapping[str, Callable[[int], object]], count: int) -> dict[str, float]:
    times = interleave(contenders, count)
    return {name: round(1000 * float(np.median(seconds)), 3) for name, seconds in times.items()}


def yardstick_ms() -> float:
    return medians_ms({"yardstick": yardstick()}, 40)["yardstick"]


def validation_frames(data: Path, count: int = 24) -> list[Image]:
    """Real 854x480 frames."""
    samples = open_dataset(data / "cholecseg8k").subset("val").samples
    return [read_image(sample.image) for sample in samples[:: len(samples) // count]]


def on_frames(run: Callable[[Image], object], frames: list[Image]) -> Callable[[int], object]:
    return lambda index: run(frames[index % len(frames)])


def write_looped(source: Path, target: Path, count: int, size: tuple[int, int] | None) -> Path:
    """`count` frames of H.264 made by playing the source again and again."""
    from robustsurg_deploy.video.reading.sources import open_source
    from robustsurg_deploy.video.writing.writer import VideoWriter

    video = open_source(source)
    writer = VideoWriter(target, video.rate)
    frames = itertools.chain.from_iterable(video.frames() for _ in itertools.count())
    for index, frame in zip(range(count), frames, strict=False):
        pixels = cv2.resize(frame.pixels, size[::-1]) if size else frame.pixels
        writer.write(replace(frame.with_picture(pixels), time=float(index / video.rate)))
    writer.close()
    return target


def plain_pytorch(checkpoint: str | Path, device: str = "cpu") -> Callable[[Image], Any]:
    """Frame to mask with nothing of ours but the network: eager FP32, resize, argmax."""
    import torch
    import torch.nn.functional as F

    from robustsurg_deploy.models.checkpoint import load_checkpoint

    network, description = load_checkpoint(checkpoint)
    network.to(device)

    @torch.inference_mode()
    def run(frame: Image) -> Any:
        pixels = torch.from_numpy(frame).to(device).permute(2, 0, 1)[None] / 255
        logits = network(F.interpolate(pixels, description.input_size, mode="bilinear")).logits
        full = F.interpolate(logits, frame.shape[:2], mode="bilinear")
        return full.argmax(dim=1)[0].byte().cpu().numpy()

    return run
