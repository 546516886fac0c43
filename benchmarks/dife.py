"""What each folded form of DIFE costs on each CPU engine, over the same network without it."""

import tempfile
from pathlib import Path
from typing import get_args

from benchmarks.common import Figures, medians_ms, on_frames, validation_frames
from robustsurg_deploy.backends.registry import load_backend
from robustsurg_deploy.bench.variants import untrained_model
from robustsurg_deploy.description.architecture import SegmentationArchitecture
from robustsurg_deploy.export.frames import as_input
from robustsurg_deploy.export.model_file import build_model_file
from robustsurg_deploy.models.folding import DEFAULT_FORM, DifeForm

# Backbone, input size, timed frames. The paper's network runs at half size, to take minutes.
NETWORKS = [("lite", (224, 320), 100), ("resnet50", (240, 432), 10)]
ENGINES = [("openvino", "int8"), ("onnxruntime", "fp32")]


def measure(data: Path) -> Figures:
    figures = {}
    frames = validation_frames(data, 4)
    for backbone, size, count in NETWORKS:
        for engine, precision in ENGINES:
            contenders = {}
            for form in None, *get_args(DifeForm):
                settings = {"backbone": backbone, "method": "robustsurg" if form else "baseline"}
                architecture = SegmentationArchitecture.model_validate(settings)
                network, description = untrained_model(architecture, size)
                pictures = [as_input(frame, description) for frame in frames]
                description = description.changed(precision=precision)
                model = build_model_file(network, description, pictures, form or DEFAULT_FORM)
                with tempfile.TemporaryDirectory() as folder:
                    path = Path(folder, "model.onnx")
                    path.write_bytes(model.SerializeToString())
                    infer = load_backend(path, engine).infer
                contenders[form or "without"] = on_frames(infer, [p[None] for p in pictures])
            times = medians_ms(contenders, count)
            without = times.pop("without")
            extra = {form: round(100 * (ms / without - 1), 1) for form, ms in times.items()}
            figures[f"{backbone} {engine} {precision}"] = {
                "without_ms": without,
                "extra_percent": extra,
            }
    return figures
