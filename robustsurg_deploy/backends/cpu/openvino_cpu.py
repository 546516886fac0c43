"""OpenVINO on the CPU."""

import functools
import queue
from collections import Counter
from typing import TYPE_CHECKING, Any

import openvino

import robustsurg_deploy
from robustsurg_deploy.backends.cache import EngineCache
from robustsurg_deploy.backends.cpu.unsigned import with_unsigned_activations
from robustsurg_deploy.backends.hardware import cpu_name
from robustsurg_deploy.backends.model_file import ModelFile
from robustsurg_deploy.backends.protocol import LANES, BackendInfo, Outputs
from robustsurg_deploy.support.arrays import Image
from robustsurg_deploy.support.cores import Cores

if TYPE_CHECKING:
    from onnx import ModelProto

SETTINGS = {
    "PERFORMANCE_HINT": "LATENCY",
    "INFERENCE_PRECISION_HINT": "f32",  # or it computes in bf16 on CPUs that have it
    "ENABLE_CPU_PINNING": False,  # pinned threads stall behind the decoder's and encoder's
}


def compile_for_cpu(model: "ModelProto", **settings: object) -> Any:
    core = openvino.Core()
    return core.compile_model(
        core.read_model(with_unsigned_activations(model)), "CPU", SETTINGS | settings
    )


def _infer(request: Any, images: Image) -> Outputs:
    return {port.any_name: values for port, values in request.infer([images]).items()}


class OpenVinoBackend:
    def __init__(self, model: ModelFile, cores: Cores) -> None:
        self._model, self.description = model, model.description
        self._settings = {"INFERENCE_NUM_THREADS": cores.count} if cores.limit else {}
        self._core, version = openvino.Core(), openvino.__version__
        abilities = self._core.get_property("CPU", "OPTIMIZATION_CAPABILITIES")
        cache = EngineCache(
            f"{version} {robustsurg_deploy.__version__}", f"{cpu_name()} {abilities}"
        )
        self._exported = cache.remember(model.content, "compiled", self._compile)
        compiled = self._load(**self._settings)
        self._request = compiled.create_infer_request()
        self.info = BackendInfo(
            "openvino", version.partition("-")[0], cpu_name(), _precision_of(compiled)
        )

    def _compile(self) -> bytes:
        return compile_for_cpu(self._model.proto, **self._settings).export_model().getvalue()

    def _load(self, **settings: object) -> Any:
        return self._core.import_model(self._exported, "CPU", SETTINGS | settings)

    def infer(self, images: Image) -> Outputs:
        return _infer(self._request, images)

    @functools.cached_property
    def _lanes(self) -> queue.SimpleQueue[Any]:
        compiled, lanes = self._load(NUM_STREAMS=LANES), queue.SimpleQueue[Any]()
        for _ in range(LANES):
            lanes.put(compiled.create_infer_request())
        return lanes

    def infer_in_lane(self, images: Image) -> Outputs:
        lanes = self._lanes
        request = lanes.get()
        try:
            return _infer(request, images)
        finally:
            lanes.put(request)

    def profile(self, images: Image) -> dict[str, float]:
        request = compile_for_cpu(
            self._model.proto, PERF_COUNT=True, **self._settings
        ).create_infer_request()
        for _ in range(10):  # the counters hold the mean of all runs
            request.infer([images])
        totals: Counter[str] = Counter()
        for entry in request.profiling_info:
            totals.update({entry.node_type: entry.real_time.total_seconds() * 1000})
        return dict(+totals)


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
