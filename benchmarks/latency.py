"""The bundled model from an 854x480 frame to its mask, against the yardstick and plain PyTorch."""

import tempfile
from pathlib import Path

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
from robustsurg_deploy.export.model_file import export_model

OTHER_SIZES = [(160, 224)]


def ways_to_run(data: Path) -> dict[str, Segmenter]:
    models = {name: Segmenter(backend=name) for name in ("openvino", "onnxruntime", "torch")}
    with tempfile.TemporaryDirectory() as folder:
        for size in set(OTHER_SIZES) - {models["openvino"].description.input_size}:
            path = Path(folder, f"{size[0]}x{size[1]}.onnx")
            export_model("lite", path, "int8", size, data / "cholecseg8k")
            models[f"openvino {path.stem}"] = Segmenter(path, "openvino")
    return models


def measure(data: Path) -> Figures:
    models = ways_to_run(data)
    frames = validation_frames(data)
    contenders = {name: on_frames(model, frames) for name, model in models.items()}
    contenders["plain"] = on_frames(plain_pytorch("lite"), frames)
    times = medians_ms({"yardstick": yardstick()} | contenders, 80)
    paced = percentiles(interleave({"openvino": contenders["openvino"]}, 250, pace=25)["openvino"])
    flat_out = percentiles(interleave({"openvino": contenders["openvino"]}, 500)["openvino"])
    return {
        "yardstick_ms": times["yardstick"],
        "plain_pytorch_ms": times["plain"],
        "paced_ms": paced,
        "flat_out_ms": flat_out,
    } | {
        name: {
            "p50_ms": times[name],
            "yardsticks": round(times[name] / times["yardstick"], 3),
            "times_faster_than_torch_backend": round(times["torch"] / times[name], 2),
            "times_faster_than_plain_pytorch": round(times["plain"] / times[name], 2),
        }
        for name in models
    }
