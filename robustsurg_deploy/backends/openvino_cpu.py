"""OpenVINO on the CPU."""

from collections import Counter
from typing import Any

import onnx
import openvino

from robustsurg_deploy.arrays import Image
from robustsurg_deploy.backends.hardware import cpu_name
from robustsurg_deploy.backends.model_file import ModelFile
from robustsurg_deploy.backends.protocol import BackendInfo, Outputs
from robustsurg_deploy.backends.unsigned import with_unsigned_activations
from robustsurg_deploy.cores import Cores

SETTINGS = {
    "PERFORMANCE_HINT": "LATENCY",
    "INFERENCE_PRECISION_HINT": "f32",  # or it computes in bf16 on CPUs that have it
    "ENABLE_CPU_PINNING": False,  # pinned threads stall behind the decoder's and encoder's
}


def compile_for_cpu(model: onnx.ModelProto, **settings: object) -> Any:
    core = openvino.Core()
    return core.compile_model(
        core.read_model(with_unsigned_activations(model)), "CPU", SETTINGS | settings
    )


class OpenVinoBackend:
    def __init__(self, model: ModelFile, cores: Cores) -> None:
        self._model, self.description = model, model.description
        self._settings = {"INFERENCE_NUM_THREADS": cores.count} if cores.limit else {}
        compiled = compile_for_cpu(model.proto, **self._settings)
        self._request = compiled.create_infer_request()
        self._names = model.output_names
        version = openvino.__version__.partition("-")[0]
        self.info = BackendInfo("openvino", version, cpu_name(), _precision_of(compiled))

    def infer(self, images: Image) -> Outputs:
        return dict(zip(self._names, self._request.infer([images]).to_tuple(), strict=True))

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
