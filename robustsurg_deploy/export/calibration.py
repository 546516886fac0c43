"""Choose each activation's INT8 scale from the values it takes on real frames."""

from collections.abc import Iterator, Sequence

import numpy as np
import onnx

from robustsurg_deploy.backends.cpu.openvino_cpu import compile_for_cpu
from robustsurg_deploy.backends.model_file import copy_of
from robustsurg_deploy.support.arrays import Array, Image

SAMPLES_PER_TENSOR = 400_000
PEAK_QUANTILE = 0.9


def _activations(
    model: onnx.ModelProto, tensors: Sequence[str], frames: Sequence[Image]
) -> Iterator[tuple[str, Array]]:
    """Each tensor's name and values, frame by frame. The values last until the next frame."""
    probe = copy_of(model)
    del probe.graph.output[:]
    probe.graph.output.extend(onnx.helper.make_empty_tensor_value_info(name) for name in tensors)
    request = compile_for_cpu(probe).create_infer_request()
    for frame in frames:
        outputs = request.infer([frame[None]], share_outputs=True).to_tuple()
        yield from zip(tensors, outputs, strict=True)


def channel_peaks(
    model: onnx.ModelProto, tensors: Sequence[str], frames: Sequence[Image]
) -> dict[str, Array]:
    """The magnitude that each channel reaches in all but a few frames."""
    by_frame: dict[str, list[Array]] = {name: [] for name in tensors}
    for name, values in _activations(model, tensors, frames):
        by_frame[name].append(np.abs(values).max(axis=(0, 2, 3)))
    return {name: np.quantile(peaks, PEAK_QUANTILE, axis=0) for name, peaks in by_frame.items()}


def activation_scales(
    model: onnx.ModelProto, tensors: Sequence[str], frames: Sequence[Image]
) -> dict[str, float]:
    random = np.random.default_rng(0)
    samples: dict[str, list[Array]] = {name: [] for name in tensors}
    for name, values in _activations(model, tensors, frames):
        picks = random.integers(values.size, size=SAMPLES_PER_TENSOR // len(frames))
        samples[name].append(values.ravel()[picks])
    return {name: best_scale(np.concatenate(values), 127) for name, values in samples.items()}


def best_scale(values: Array, levels: int) -> float:
    """The symmetric scale with the least error, trading clipped outliers against coarse steps.

    The error is cubed, not squared: rare large activations, such as a thin instrument's,
    matter more than their number says.
    """
    magnitudes = np.abs(values[values != 0])
    if not len(magnitudes):
        return 1.0
    counts, edges = np.histogram(magnitudes, 4096, (0, magnitudes.max()))
    centres = (edges[:-1] + edges[1:]) / 2
    scales = edges[-1] / levels * np.linspace(0.2, 1, 41)[:, None]
    steps = (centres / scales).round().clip(max=levels)
    errors = np.abs(steps * scales - centres) ** 3
    total_errors = (errors * counts).sum(axis=1)
    return float(scales[total_errors.argmin(), 0])
