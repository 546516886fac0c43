"""onnxruntime's CUDA provider. Tested against a stand-in only; never run on a GPU."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import onnxruntime

from robustsurg_deploy.backends.cpu import onnxruntime_cpu
from robustsurg_deploy.backends.model_file import ModelFile
from robustsurg_deploy.backends.nvidia.cuda_runtime import gpu_name
from robustsurg_deploy.backends.nvidia.gpu import GpuBackend, fixed_graph
from robustsurg_deploy.backends.protocol import BackendInfo
from robustsurg_deploy.support.arrays import Array, Image
from robustsurg_deploy.support.cores import Cores
from robustsurg_deploy.support.errors import BackendError, install_hint

CUDA = "CUDAExecutionProvider"
PROVIDER_OPTIONS = {"enable_cuda_graph": "1", "use_tf32": "0"}
DTYPES = {"tensor(uint8)": np.uint8, "tensor(float)": np.float32}


def session_options() -> Any:
    options = onnxruntime_cpu.session_options()
    # Or the optimiser stores biases as INT32, which this provider cannot dequantise.
    options.add_session_config_entry("session.disable_quant_qdq", "1")
    return options


def _on_device(tensors: list[Any]) -> dict[str, Any]:
    allocate = onnxruntime.OrtValue.ortvalue_from_shape_and_type
    return {each.name: allocate(each.shape, DTYPES[each.type], "cuda", 0) for each in tensors}


class BoundProgram:
    """A CUDA graph replays fixed addresses, so every input and output is bound once.

    It also belongs to the thread that captured it, so one thread of its own runs it.
    """

    def __init__(self, graph: bytes) -> None:
        self._thread = ThreadPoolExecutor(1, "cuda")
        self._session = onnxruntime.InferenceSession(
            graph, session_options(), [(CUDA, PROVIDER_OPTIONS)], enable_fallback=0
        )
        if self._session.get_providers()[0] != CUDA:
            raise BackendError(
                "onnxruntime could not load CUDA or cuDNN and would run on the CPU: "
                + install_hint("gpu")
            )
        self._inputs = _on_device(self._session.get_inputs())
        self._outputs = _on_device(self._session.get_outputs())
        self._binding = self._session.io_binding()
        for name, value in self._inputs.items():
            self._binding.bind_ortvalue_input(name, value)
        for name, value in self._outputs.items():
            self._binding.bind_ortvalue_output(name, value)

    def __call__(self, images: Image) -> dict[str, Array]:
        return self._thread.submit(self._run, images).result()

    def _run(self, images: Image) -> dict[str, Array]:
        self._inputs["image"].update_inplace(np.ascontiguousarray(images))
        self._session.run_with_iobinding(self._binding)
        self._binding.synchronize_outputs()
        return {name: value.numpy() for name, value in self._outputs.items()}


class CudaBackend(GpuBackend):
    def __init__(self, model: ModelFile, cores: Cores) -> None:
        super().__init__()
        gpu = gpu_name()
        onnxruntime_cpu.refuse_clashing_wheels()
        if CUDA not in onnxruntime.get_available_providers():
            raise BackendError(
                f"this onnxruntime has no CUDA; uninstall it and {install_hint('gpu')}"
            )
        onnxruntime.preload_dlls()
        self._model = model
        self.description = self._model.description
        # This provider has no INT8 convolutions: it rounds as the file says, then uses floats.
        precision = "fp16" if self.description.precision == "fp16" else "fp32"
        self.info = BackendInfo("cuda", onnxruntime.__version__, gpu, precision)

    def build(self, batch: int) -> BoundProgram:
        return BoundProgram(fixed_graph(self._model, batch))

    def profile(self, images: Image) -> dict[str, float]:
        return onnxruntime_cpu.profile_operators(
            self._model.content, CUDA, session_options(), images
        )
