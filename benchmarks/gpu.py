"""The paper's network on a GPU: our torch-cuda back end, without DIFE too, and plain PyTorch."""

import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch

from benchmarks.common import Figures, on_frames, plain_pytorch
from robustsurg_deploy import Segmenter
from robustsurg_deploy.backends.nvidia.torch_cuda import TorchCudaBackend
from robustsurg_deploy.backends.trial_frames import as_input
from robustsurg_deploy.bench.timing import interleave, percentiles
from robustsurg_deploy.bench.variants import write_checkpoint
from robustsurg_deploy.video.phantom import Phantom


def measure(data: Path) -> Figures:
    frames = [Phantom().draw(index / 5)[0] for index in range(16)]
    with tempfile.TemporaryDirectory() as folder:
        paper = Path(folder, "paper.safetensors")
        baseline = Path(folder, "baseline.safetensors")
        write_checkpoint("paper", "robustsurg", None, paper)
        write_checkpoint("paper-baseline", "baseline", None, baseline)
        plain = plain_pytorch(paper, "cuda")
        ours = Segmenter(paper, "torch-cuda", framing=False)
        engines = {"with DIFE": TorchCudaBackend(paper), "without DIFE": TorchCudaBackend(baseline)}

    picture = as_input(frames[0], ours.description)
    runs: dict[str, Callable[..., object]] = {"segmenter": ours, "plain torch": plain}
    runs |= {
        f"engine, {name}": lambda frame, engine=engine: engine.infer(picture[None])
        for name, engine in engines.items()
    }
    with torch._dynamo.config.patch(recompile_limit=32):
        times = interleave({name: on_frames(run, frames) for name, run in runs.items()}, 500)
    paced = interleave({"segmenter": on_frames(ours, frames)}, 100, pace=25)
    agreement = np.mean([ours(frame).mask == plain(frame) for frame in frames])
    return {
        "backend": str(ours.backend),
        "ms": {name: percentiles(seconds) for name, seconds in times.items()},
        "segmenter_paced_ms": percentiles(paced["segmenter"]),
        "agreement_with_plain_percent": round(100 * float(agreement), 2),
    }
