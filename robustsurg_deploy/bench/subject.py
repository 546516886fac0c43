"""A loaded model as the benchmark sees it, and what it costs to start."""

import json
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil

from robustsurg_deploy.backends.model_file import read_description
from robustsurg_deploy.runtime.classifier import Classifier
from robustsurg_deploy.runtime.segmenter import Segmenter
from robustsurg_deploy.support.arrays import Array, Image
from robustsurg_deploy.support.errors import BackendError


class Subject:
    """A segmenter or a classifier; `segmenter` is None for the second."""

    def __init__(self, path: Path, backend: str) -> None:
        is_segmenter = read_description(path).task == "segmentation"
        self._model = Segmenter(path, backend) if is_segmenter else Classifier(path, backend)
        self.segmenter = self._model if isinstance(self._model, Segmenter) else None
        self.engine = self._model.engine

    def answer(self, frame: Image) -> Array:
        """The mask, or the class id."""
        if isinstance(self._model, Classifier):
            return np.asarray(self._model(frame).probabilities.argmax())
        return self._model(frame).mask

    def stage_seconds(self, frame: Image) -> dict[str, float]:
        """Answer the frame, and say where the time went. A classifier has no stages."""
        if self.segmenter is None:
            self.answer(frame)
            return {}
        started = time.perf_counter()
        stages = self.segmenter(frame).stage_seconds
        total = time.perf_counter() - started
        prepare = total - stages["infer"] - stages["mask"]  # with finding the scope's picture
        return {"prepare": prepare, "infer": stages["infer"], "mask": stages["mask"]}


def peak_memory_mb() -> float:
    """The most resident memory that this process has had."""
    if sys.platform == "win32":
        return psutil.Process().memory_info().peak_wset / 1e6
    if sys.platform == "linux":  # getrusage would count the parent's memory at the fork
        fields = Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()
        return int(fields[0]) * 1024 / 1e6
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def measure_start_up(path: Path, backend: str, frame: Image) -> dict[str, float]:
    """From launching a fresh interpreter to its first answer, and that process's peak memory."""
    arguments = [str(path), backend, *map(str, frame.shape), str(time.time())]
    child = subprocess.run(
        [sys.executable, "-m", __name__, *arguments], input=frame.tobytes(), capture_output=True
    )
    if child.returncode:
        cause = child.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise BackendError(f"{backend} failed in a fresh process: {cause}")
    return dict(json.loads(child.stdout.splitlines()[-1]))


def _report_start_up(path: str, backend: str, *shape_and_launch: str) -> None:
    *shape, launched = shape_and_launch
    frame = np.frombuffer(sys.stdin.buffer.read(), np.uint8).reshape([int(n) for n in shape])
    subject = Subject(Path(path), backend)
    subject.answer(frame)
    seconds = time.time() - float(launched)
    subject.answer(frame)
    print(json.dumps({"start_up_s": round(seconds, 2), "peak_memory_mb": round(peak_memory_mb())}))


if __name__ == "__main__":
    _report_start_up(*sys.argv[1:])
