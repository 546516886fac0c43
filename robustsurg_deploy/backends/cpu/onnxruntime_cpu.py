"""onnxruntime on the CPU, and what its CUDA back end shares with it."""

import json
import tempfile
import threading
from collections import Counter
from importlib import metadata
from pathlib import Path
from typing import Any

import onnxruntime

from robustsurg_deploy.backends.cpu.unsigned import with_unsigned_activations
from robustsurg_deploy.backends.hardware import cpu_name
from robustsurg_deploy.backends.model_file import ModelFile
from robustsurg_deploy.backends.protocol import Backend, BackendInfo, NetworkOutputs
from robustsurg_deploy.support.arrays import Image
from robustsurg_deploy.support.cores import Cores, usable_cores
from robustsurg_deploy.support.errors import BackendError

CPU = "CPUExecutionProvider"
PROFILE_RUNS = 5


def refuse_clashing_wheels() -> None:
    if all(any(metadata.distributions(name=name)) for name in ("onnxruntime", "onnxruntime-gpu")):
        raise BackendError(
            "onnxruntime and onnxruntime-gpu are both installed and overwrite each other; "
            "uninstall both, then install one"
        )


def session_options(threads: int = 0) -> Any:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    options.intra_op_num_threads = threads or usable_cores()
    # Idle threads would otherwise spin on the cores that decoding and encoding need.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return options


def profile_operators(
    content: bytes, provider: str, options: Any, images: Image
) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        options.enable_profiling = True
        options.profile_file_prefix = f"{folder}/profile"
        session = onnxruntime.InferenceSession(content, options, providers=[provider])
        for _ in range(PROFILE_RUNS):
            session.run(None, {"image": images})
        events = json.loads(Path(session.end_profiling()).read_bytes())
    totals: Counter[str] = Counter()
    for event in events:
        if event["name"].endswith("_kernel_time"):
            totals.update({event["args"]["op_name"]: event["dur"] / 1000 / PROFILE_RUNS})
    return dict(totals)


class OnnxRuntimeBackend(Backend):
    def __init__(self, model: ModelFile, cores: Cores) -> None:
        refuse_clashing_wheels()
        self.description = model.description
        self._graph = with_unsigned_activations(model.proto)
        self._lock = threading.Lock()
        self._session = onnxruntime.InferenceSession(
            self._graph, session_options(cores.count), [CPU]
        )
        self._names = model.output_names
        # The CPU provider widens FP16 convolutions to FP32.
        precision = "int8" if model.description.precision == "int8" else "fp32"
        self.info = BackendInfo("onnxruntime", onnxruntime.__version__, cpu_name(), precision)

    def infer(self, images: Image, *, overlap: bool = False) -> NetworkOutputs:
        with self._lock:
            arrays = self._session.run(None, {"image": images})
        return NetworkOutputs.from_names(dict(zip(self._names, arrays, strict=True)))

    def profile(self, images: Image) -> dict[str, float]:
        return profile_operators(self._graph, CPU, session_options(), images)
