"""What the two TensorRT back ends share. It has run only against a stand-in, never on a GPU."""

from abc import abstractmethod
from collections import Counter
from typing import Any

import numpy as np

from robustsurg_deploy.backends.cache import EngineCache
from robustsurg_deploy.backends.model_file import ModelFile
from robustsurg_deploy.backends.nvidia.cuda_runtime import Buffer, Stream
from robustsurg_deploy.backends.nvidia.gpu import GpuBackend, fixed_graph
from robustsurg_deploy.backends.protocol import BackendInfo
from robustsurg_deploy.support.arrays import Array, Image
from robustsurg_deploy.support.errors import BackendError


class EngineProgram:
    """Upload, engine and download, replayed as one CUDA graph."""

    def __init__(self, trt: Any, engine: Any) -> None:
        self._trt = trt
        self._engine = engine
        self._context = engine.create_execution_context()
        if self._context is None:
            raise BackendError("TensorRT cannot create a context; free some GPU memory")
        self._stream = Stream()
        self._inputs: dict[str, Buffer] = {}
        self._outputs: dict[str, Buffer] = {}
        for name in map(engine.get_tensor_name, range(engine.num_io_tensors)):
            shape = tuple(engine.get_tensor_shape(name))
            dtype = engine.get_tensor_dtype(name)
            buffer = self._stream.allocate(shape, trt.nptype(dtype))
            buffer.host.fill(1)
            if engine.get_tensor_mode(name) == trt.TensorIOMode.INPUT:
                self._inputs[name] = buffer
            else:
                self._outputs[name] = buffer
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

    def __call__(self, images: Image) -> dict[str, Array]:
        np.copyto(self._inputs["image"].host, images)
        self._stream.launch(self._graph)
        self._stream.wait()
        return {name: buffer.host.copy() for name, buffer in self._outputs.items()}

    def profile(self) -> dict[str, float]:
        """On a context of its own, since one that a graph captured must not change."""
        totals: Counter[str] = Counter()

        class Recorder(self._trt.IProfiler):  # type: ignore[misc, name-defined]
            def report_layer_time(self, layer_name: str, ms: float) -> None:
                totals.update({layer_name: ms})

        context = self._engine.create_execution_context()
        recorder = Recorder()
        context.profiler = recorder
        for name, buffer in (self._inputs | self._outputs).items():
            context.set_tensor_address(name, buffer.device)
        self._enqueue(context)
        self._stream.wait()
        return dict(totals)


class EngineBackend(GpuBackend):
    def __init__(self, name: str, trt: Any, model: ModelFile, gpu: str, cache: EngineCache) -> None:
        super().__init__()
        self._trt = trt
        self._model = model
        self._cache = cache
        self.description = model.description
        self._logger = trt.Logger(trt.Logger.WARNING)
        self._runtime = trt.Runtime(self._logger)
        self.info = BackendInfo(name, trt.__version__, gpu, self.description.precision)

    @abstractmethod
    def plan(self, graph: bytes) -> bytes: ...

    def build(self, batch: int) -> EngineProgram:
        graph = fixed_graph(self._model, batch)
        path = self._cache.engine_for(graph)
        plan = self._cache.read(path)
        engine = self._runtime.deserialize_cuda_engine(plan) if plan else None
        if engine is None:
            plan = self.plan(graph)
            engine = self._runtime.deserialize_cuda_engine(plan)
            if engine is None:
                raise BackendError(
                    "TensorRT cannot load the engine it built; check the driver and the card"
                )
            self._cache.write(path, plan)
        return EngineProgram(self._trt, engine)

    def profile(self, images: Image) -> dict[str, float]:
        program = self.program_for(len(images))
        assert isinstance(program, EngineProgram)
        return program.profile()
