"""OpenVINO on the CPU."""

import functools
import logging
import queue
import threading
from collections import Counter
from typing import TYPE_CHECKING, Any

import openvino

import robustsurg_deploy
from robustsurg_deploy.backends.cache import EngineCache
from robustsurg_deploy.backends.cpu.unsigned import with_unsigned_activations
from robustsurg_deploy.backends.hardware import cpu_name, is_arm
from robustsurg_deploy.backends.model_file import ModelFile
from robustsurg_deploy.backends.protocol import (
    OVERLAPPING_CALLS,
    Backend,
    BackendInfo,
    NetworkOutputs,
)
from robustsurg_deploy.support.arrays import Image
from robustsurg_deploy.support.cores import Cores

if TYPE_CHECKING:
    from onnx import ModelProto

SETTINGS = {
    "PERFORMANCE_HINT": "LATENCY",
    "ENABLE_CPU_PINNING": False,  # pinned threads stall behind the decoder's and encoder's
    "DYNAMIC_QUANTIZATION_GROUP_SIZE": 128,  # for a transformer's 8-bit matrices
}
# One for the whole process. Each core installs a stack for signal handlers, and puts the earlier
# one back when it goes, even if that was freed meanwhile. The next signal then crashes the program.
CORE = openvino.Core()

log = logging.getLogger(__name__)


def _settings_here() -> dict[str, object]:
    """x86 would compute in bf16 where it can. ARM's own choice, FP16, is what makes it fast."""
    precision = {} if is_arm() else {"INFERENCE_PRECISION_HINT": "f32"}
    return SETTINGS | precision


def compile_for_cpu(model: "ModelProto", **settings: object) -> Any:
    return CORE.compile_model(
        CORE.read_model(with_unsigned_activations(model)), "CPU", _settings_here() | settings
    )


def compile_file_for_cpu(path: str, **settings: object) -> Any:
    """For a network that is not one of this package's own."""
    return CORE.compile_model(path, "CPU", _settings_here() | settings)


def _infer(request: Any, images: Image) -> NetworkOutputs:
    by_port = request.infer([images])
    return NetworkOutputs.from_names({port.any_name: array for port, array in by_port.items()})


class OpenVinoBackend(Backend):
    def __init__(self, model: ModelFile, cores: Cores) -> None:
        self.description = model.description
        self._model = model
        self._settings = {"INFERENCE_NUM_THREADS": cores.count} if cores.limit else {}
        version = openvino.__version__
        abilities = CORE.get_property("CPU", "OPTIMIZATION_CAPABILITIES")
        cache = EngineCache(
            f"{version} {robustsurg_deploy.__version__}", f"{cpu_name()} {abilities}"
        )
        self._exported = cache.remember(model.content, "compiled", self._compile)
        compiled = self._load(**self._settings)
        self._request = compiled.create_infer_request()
        self._lock = threading.Lock()
        self.info = BackendInfo(
            "openvino", version.partition("-")[0], cpu_name(), _precision_of(compiled)
        )
        if is_arm() and self.description.precision == "int8" and self.info.precision != "int8":
            log.warning("On ARM, OpenVINO computes this INT8 model in %s", self.info.precision)

    def _compile(self) -> bytes:
        return compile_for_cpu(self._model.proto, **self._settings).export_model().getvalue()

    def _load(self, **settings: object) -> Any:
        return CORE.import_model(self._exported, "CPU", _settings_here() | settings)

    def infer(self, images: Image, *, overlap: bool = False) -> NetworkOutputs:
        if not overlap:
            with self._lock:
                return _infer(self._request, images)
        idle = self._idle_requests
        request = idle.get()
        try:
            return _infer(request, images)
        finally:
            idle.put(request)

    @functools.cached_property
    def _idle_requests(self) -> queue.SimpleQueue[Any]:
        """For overlapping calls. Each has its own part of the cores."""
        compiled = self._load(NUM_STREAMS=OVERLAPPING_CALLS)
        requests = queue.SimpleQueue[Any]()
        for _ in range(OVERLAPPING_CALLS):
            requests.put(compiled.create_infer_request())
        return requests

    def profile(self, images: Image) -> dict[str, float]:
        request = compile_for_cpu(
            self._model.proto, PERF_COUNT=True, **self._settings
        ).create_infer_request()
        for _ in range(10):  # the counters hold the mean of all runs
            request.infer([images])
        totals: Counter[str] = Counter()
        for entry in request.profiling_info:
            totals.update({entry.node_type: entry.real_time.total_seconds() * 1000})
        return {name: ms for name, ms in totals.items() if ms > 0}


def _precision_of(compiled: Any) -> str:
    """The type that most convolutions of the compiled graph compute in."""
    layers = (node.get_rt_info() for node in compiled.get_runtime_model().get_ordered_ops())
    types = Counter(
        layer["runtimePrecision"].astype(str)
        for layer in layers
        if layer["layerType"].astype(str) == "Convolution"
    )
    commonest = types.most_common(1)[0][0].lower()
    return {"f32": "fp32", "f16": "fp16", "i8": "int8", "u8": "int8"}.get(commonest, commonest)
