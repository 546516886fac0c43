"""What DIFE costs on each CPU engine, over the same network without it."""

import tempfile
from collections.abc import Callable
from pathlib import Path

from benchmarks.common import Figures, medians_ms, on_frames, validation_frames
from robustsurg_deploy.backends.registry import load_backend
from robustsurg_deploy.backends.trial_frames import as_input
from robustsurg_deploy.bench.variants import untrained_model
from robustsurg_deploy.description.architecture import SegmentationArchitecture
from robustsurg_deploy.export.model_file import build_model_file
from robustsurg_deploy.support.arrays import Image, Size

# Backbone, input size, timed frames. The paper's network runs at half size, to take minutes.
NETWORKS = [("lite", (224, 320), 100), ("resnet50", (240, 432), 10)]
ENGINES = [("openvino", "int8"), ("onnxruntime", "fp32")]


def untrained_runner(
    architecture: SegmentationArchitecture,
    size: Size,
    engine: str,
    precision: str,
    frames: list[Image],
) -> Callable[[int], object]:
    network, description = untrained_model(architecture, size)
    pictures = [as_input(frame, description) for frame in frames]
    model = build_model_file(network, description.changed(precision=precision), pictures)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.onnx")
        path.write_bytes(model.SerializeToString())
        backend = load_backend(path, engine)
    return on_frames(backend.infer, [picture[None] for picture in pictures])


def measure(data: Path) -> Figures:
    frames = validation_frames(data, 4)
    figures = {}
    for backbone, size, count in NETWORKS:
        for engine, precision in ENGINES:
            runners = {}
            for method in "baseline", "robustsurg":
                settings = {"backbone": backbone, "method": method}
                architecture = SegmentationArchitecture.model_validate(settings)
                runners[method] = untrained_runner(architecture, size, engine, precision, frames)
            times = medians_ms(runners, count)
            extra = times["robustsurg"] / times["baseline"] - 1
            figures[f"{backbone} {engine} {precision}"] = {
                "without_ms": times["baseline"],
                "extra_percent": round(100 * extra, 1),
            }
    return figures
