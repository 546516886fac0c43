"""The paper's network at 480x860 on the CPU, untrained: INT8 against plain PyTorch."""

import tempfile
from pathlib import Path

from benchmarks.common import Figures, medians_ms, on_frames, validation_frames
from robustsurg_deploy import Segmenter
from robustsurg_deploy.bench.candidates import plan


def measure(data: Path) -> Figures:
    frames = validation_frames(data, 8)
    with tempfile.TemporaryDirectory() as folder:
        candidates = plan(["paper"], ["openvino", "torch"], ["int8"], [], frames, Path(folder))
        models = {c.backend: on_frames(Segmenter(c.path, c.backend), frames) for c in candidates}
    times = medians_ms(models, 8)
    return {
        "p50_ms": times,
        "times_faster_than_torch": round(times["torch"] / times["openvino"], 2),
    }
