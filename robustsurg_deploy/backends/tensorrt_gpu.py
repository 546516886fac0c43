"""TensorRT 10.12 to 11. Tested against a stand-in only; never run on a GPU."""

import logging
from collections import Counter
from typing import Any

import numpy as np
import tensorrt as trt

from robustsurg_deploy.arrays import Image
from robustsurg_deploy.backends.cuda_runtime import Buffer, Stream, gpu_name
from robustsurg_deploy.backends.frame_graph import graph_for
from robustsurg_deploy.backends.gpu import GpuBackend, Inputs
from robustsurg_deploy.backends.model_file import ModelFile
from robustsurg_deploy.backends.protocol import BackendInfo, Outputs
from robustsurg_deploy.backends.tensorrt_cache import EngineCache
from robustsurg_deploy.cores import Cores
from robustsurg_deploy.errors import BackendError, install_hint

OLDEST, TOO_NEW = (10, 12), (12, 0)

log = logging.getLogger(__name__)


class EngineProgram:
    """Upload, engine and download, replayed as one CUDA graph."""

    def __init__(self, engine: Any) -> None:
        self._engine, self._context = engine, engine.create_execution_context()
        if self._context is None:
            raise BackendError("TensorRT cannot create a context; free some GPU memory")
        self._stream = Stream()
        self._inputs: dict[str, Buffer] = {}
        self._outputs: dict[str, Buffer] = {}
        for name in map(engine.get_tensor_name, range(engine.num_io_tensors)):
            shape, dtype = tuple(engine.get_tensor_shape(name)), engine.get_tensor_dtype(name)
            buffer = self._stream.allocate(shape, trt.nptype(dtype))
            buffer.host.fill(1)
            is_input = engine.get_tensor_mode(name) == trt.TensorIOMode.INPUT
            (self._inputs if is_input else self._outputs)[name] = buffer
            if not self._context.set_tensor_address(name, buffer.device):
                raise BackendError(f"TensorRT refused the buffer for '{name}'")
        # The first run may allocate, which a capture does not allow.
        self._enqueue(self._context)
        self._stream.wait()
        self._graph = self._stream.capture(lambda: self._enqueue(self._context))

    def _enqueue(self, context: Any) -> None:
        for buffer in self._inputs.values():
            self._stream.upload(buffer)
        if not context.execute_async_v3(int(self._stream.handle)):
            raise BackendError("TensorRT failed to run the engine; see its messages above")
        for buffer in self._outputs.values():
            self._stream.download(buffer)

    def __call__(self, inputs: Inputs) -> Outputs:
        for name, buffer in self._inputs.items():
            np.copyto(buffer.host, inputs[name])
        self._stream.launch(self._graph)
        self._stream.wait()
        return {name: buffer.host.copy() for name, buffer in self._outputs.items()}

    def profile(self) -> dict[str, float]:
        """On a context of its own, since one that a graph captured must not change."""
        totals: Counter[str] = Counter()

        class Recorder(trt.IProfiler):  # type: ignore[misc]
            def report_layer_time(self, layer_name: str, ms: float) -> None:
                totals.update({layer_name: ms})

        context, recorder = self._engine.create_execution_context(), Recorder()
        context.profiler = recorder
        for name, buffer in (self._inputs | self._outputs).items():
            context.set_tensor_address(name, buffer.device)
        self._enqueue(context)
        self._stream.wait()
        return dict(totals)


class TensorRtBackend(GpuBackend):
    def __init__(self, model: ModelFile, cores: Cores) -> None:
        super().__init__()
        gpu, version = gpu_name(), trt.__version__
        if not OLDEST <= tuple(map(int, version.split(".")[:2])) < TOO_NEW:
            raise BackendError(f"TensorRT {version} is not 10.12 to 11: {install_hint('gpu')}")
        self._model = model
        self.description = self._model.description
        self._logger = trt.Logger(trt.Logger.WARNING)
        self._runtime, self._cache = trt.Runtime(self._logger), EngineCache(version, gpu)
        # A strongly typed engine computes in the types that the file states.
        self.info = BackendInfo("tensorrt", version, gpu, self.description.precision)

    def build(self, example: Inputs) -> EngineProgram:
        graph = graph_for(self._model, example)
        path = self._cache.engine_for(graph)
        plan = self._cache.read(path)
        engine = self._runtime.deserialize_cuda_engine(plan) if plan else None
        if engine is None:
            log.warning("Building a TensorRT engine, which can take minutes; it is then cached")
            plan = self._build_plan(graph)
            if (engine := self._runtime.deserialize_cuda_engine(plan)) is None:
                raise BackendError("TensorRT cannot load the engine it built; check the driver")
            self._cache.write(path, plan)
        return EngineProgram(engine)

    def _build_plan(self, graph: bytes) -> bytes:
        builder = trt.Builder(self._logger)
        network = builder.create_network(1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
        parser = trt.OnnxParser(network, self._logger)
        if not parser.parse(graph):
            faults = "; ".join(str(parser.get_error(n)) for n in range(parser.num_errors))
            raise BackendError(f"TensorRT cannot read the model ({faults}); export it again")
        config = builder.create_builder_config()
        config.clear_flag(trt.BuilderFlag.TF32)
        timings = config.create_timing_cache(self._cache.read(self._cache.timings) or b"")
        if timings is None or not config.set_timing_cache(timings, ignore_mismatch=False):
            timings = config.create_timing_cache(b"")
            config.set_timing_cache(timings, ignore_mismatch=False)
        plan = builder.build_serialized_network(network, config)
        if plan is None:
            raise BackendError("TensorRT could not build an engine; see its messages above")
        self._cache.write(self._cache.timings, bytes(timings.serialize()))
        return bytes(plan)

    def profile(self, images: Image) -> dict[str, float]:
        program = self.program_for({"image": images})
        assert isinstance(program, EngineProgram)
        return program.profile()
