"""Strict stand-ins for CUDA, TensorRT and onnxruntime's CUDA provider.

They compute the real graph on the CPU, and raise wherever the published API says that a call
is wrong. Work on a stream happens only when it is waited for, so a missing wait gives stale data.
"""

import ctypes
import enum
import threading
from types import SimpleNamespace

import numpy as np
import onnx
import onnxruntime

Status = enum.Enum(
    "Status", "cudaSuccess cudaErrorNoDevice cudaErrorInsufficientDriver cudaErrorMemoryAllocation"
)
OK = Status.cudaSuccess
UP, DOWN, STRONGLY_TYPED = "up", "down", 1
# The operators that we emit, all of which TensorRT's ONNX parser lists as supported.
TENSORRT_OPERATORS = {
    *("Abs", "Add", "AveragePool", "Cast", "Clip", "Concat", "Conv", "DequantizeLinear", "Div"),
    *("Expand", "Gemm", "Greater", "Log", "LogSoftmax", "Max", "MaxPool", "Min", "Mul", "Neg"),
    *("QuantizeLinear", "ReduceL2", "ReduceMax", "ReduceMean", "Relu", "Reshape", "Resize"),
    *("Shape", "Sigmoid", "Slice", "Softplus", "Split", "Sqrt", "Squeeze", "Sub", "Transpose"),
    *("Unsqueeze", "Where"),
}
DTYPES = {"tensor(uint8)": np.uint8, "tensor(float)": np.float32}
RealSession = onnxruntime.InferenceSession


def cpu_session(graph):
    session = RealSession(graph, providers=["CPUExecutionProvider"])
    for tensor in session.get_inputs() + session.get_outputs():
        assert all(isinstance(side, int) for side in tensor.shape), "shapes must be fixed"
    return session


def tensorrt_faults(graph):
    model = onnx.load_from_string(graph)
    constants = {t.name: onnx.numpy_helper.to_array(t) for t in model.graph.initializer}
    as_bytes = {v.name for v in model.graph.input if v.type.tensor_type.elem_type == 2}
    for node in model.graph.node:
        if node.op_type not in TENSORRT_OPERATORS:
            yield f"unsupported operator {node.op_type}"
        if as_bytes & set(node.input) and node.op_type != "Cast":
            yield "a uint8 input must be cast first"
        if node.op_type.endswith("uantizeLinear"):
            zero = constants[node.input[2]]
            if zero.dtype != np.int8 or zero.any():
                yield "zero points must be int8 zeros"


class FakeCuda:
    cudaError_t, cudaStreamNonBlocking = Status, 1
    cudaMemcpyKind = SimpleNamespace(cudaMemcpyHostToDevice=UP, cudaMemcpyDeviceToHost=DOWN)
    cudaStreamCaptureMode = SimpleNamespace(cudaStreamCaptureModeThreadLocal=1)

    def __init__(self):
        self.gpu, self.free_bytes, self.launches = "Stand-in GPU", 1 << 30, 0
        self.pinned, self.device, self.streams, self.capturing, self.graphs = {}, {}, {}, {}, {}
        self.driver = 13000
        self.spoilt_output = None  # TensorRT's engines negate the one of this name
        self._handles = iter(range(1, 1 << 30))

    def cudaGetDeviceCount(self):
        if self.driver < 13000:
            return Status.cudaErrorInsufficientDriver, None
        return (OK, 1) if self.gpu else (Status.cudaErrorNoDevice, None)

    def cudaDriverGetVersion(self):
        return OK, self.driver

    def cudaGetDeviceProperties(self, device):
        return OK, SimpleNamespace(name=self.gpu.encode())

    def _allocate(self, pool, size):
        assert not self.capturing, "no allocation during a capture"
        memory = np.full(size, 0xCD, np.uint8)
        pool[memory.ctypes.data] = memory
        return OK, memory.ctypes.data

    def cudaMallocHost(self, size):
        return self._allocate(self.pinned, size)

    def cudaMalloc(self, size):
        if size > self.free_bytes:
            return Status.cudaErrorMemoryAllocation, None
        return self._allocate(self.device, size)

    def cudaFreeHost(self, address):
        del self.pinned[address]

    def cudaFree(self, address):
        del self.device[address]

    def _register(self, table, value):
        table[handle := next(self._handles)] = value
        return OK, handle

    def cudaStreamCreateWithFlags(self, flags):
        return self._register(self.streams, [])

    def cudaStreamDestroy(self, stream):
        del self.streams[stream]

    def enqueue(self, stream, work):
        self.capturing.get(stream, self.streams[stream]).append(work)

    def cudaMemcpyAsync(self, target, source, count, kind, stream):
        host, device = (source, target) if kind == UP else (target, source)
        assert len(self.pinned[host]) == len(self.device[device]) == count
        self.enqueue(stream, lambda: ctypes.memmove(target, source, count))
        return (OK,)

    def cudaStreamSynchronize(self, stream):
        assert stream not in self.capturing, "no waiting during a capture"
        while self.streams[stream]:
            self.streams[stream].pop(0)()
        return (OK,)

    def cudaStreamBeginCapture(self, stream, mode):
        self.capturing[stream] = []
        return (OK,)

    def cudaStreamEndCapture(self, stream):
        return self._register(self.graphs, self.capturing.pop(stream))

    def cudaGraphInstantiate(self, graph, flags):
        return self._register(self.graphs, tuple(self.graphs[graph]))

    def cudaGraphDestroy(self, graph):
        del self.graphs[graph]

    cudaGraphExecDestroy = cudaGraphDestroy

    def cudaGraphLaunch(self, executable, stream):
        assert isinstance(self.graphs[executable], tuple), "launch an instantiated graph"
        self.launches += 1
        self.streams[stream] += self.graphs[executable]
        return (OK,)


class FakeEngine:
    def __init__(self, cuda, graph):
        self.cuda, self.session = cuda, cpu_session(graph)
        self.inputs = [tensor.name for tensor in self.session.get_inputs()]
        self.tensors = {t.name: t for t in self.session.get_outputs() + self.session.get_inputs()}
        self.num_io_tensors = len(self.tensors)

    def get_tensor_name(self, index):
        return list(self.tensors)[index]

    def get_tensor_shape(self, name):
        return self.tensors[name].shape

    def get_tensor_dtype(self, name):
        return self.tensors[name].type

    def get_tensor_mode(self, name):
        return "input" if name in self.inputs else "output"

    def create_execution_context(self):
        return FakeContext(self)


class FakeContext:
    def __init__(self, engine):
        self.engine, self.views, self.profiler, self.has_run = engine, {}, None, False

    def set_tensor_address(self, name, memory):
        tensor = self.engine.tensors[name]
        self.views[name] = (
            self.engine.cuda.device[memory].view(DTYPES[tensor.type]).reshape(tensor.shape)
        )
        return True

    def execute_async_v3(self, stream_handle):
        engine, views = self.engine, self.views
        assert self.has_run or not engine.cuda.capturing, "run once before capturing"
        self.has_run = True

        def compute():
            names = [name for name in views if name not in engine.inputs]
            outputs = engine.session.run(names, {name: views[name] for name in engine.inputs})
            for name, output in zip(names, outputs, strict=True):
                views[name][...] = -output if name == engine.cuda.spoilt_output else output

        engine.cuda.enqueue(stream_handle, compute)
        if self.profiler:
            self.profiler.report_layer_time("whole graph", 1.0)
        return views.keys() == engine.tensors.keys()


class FakeTensorRt:
    """Only what 10.13 and 11 both have. Builds and loads fail by returning None."""

    TensorIOMode = SimpleNamespace(INPUT="input")
    NetworkDefinitionCreationFlag = SimpleNamespace(STRONGLY_TYPED=STRONGLY_TYPED)
    BuilderFlag = SimpleNamespace(TF32=6)
    ComputeCapability = SimpleNamespace(CURRENT="current")  # only TensorRT-RTX has it
    IProfiler = object
    nptype = staticmethod(DTYPES.__getitem__)

    class Logger:
        WARNING = 2

        def __init__(self, min_severity):
            pass

    def __init__(self, cuda):
        self.cuda, self.__version__ = cuda, "11.0.0.114"
        self.driver, self.builds, self.can_build = b"driver-1", [], True
        self.targets = []

    def Runtime(self, logger):
        def deserialize_cuda_engine(plan):
            is_ours = plan.startswith(self.driver)
            return FakeEngine(self.cuda, plan.removeprefix(self.driver)) if is_ours else None

        return SimpleNamespace(deserialize_cuda_engine=deserialize_cuda_engine)

    def OnnxParser(self, network, logger):
        def parse(model):
            faults.extend(tensorrt_faults(model))
            network.graph, parser.num_errors = model, len(faults)
            for kind in () if faults else ("input", "output"):
                tensors = getattr(cpu_session(model), f"get_{kind}s")()
                listed = [
                    SimpleNamespace(name=t.name, shape=t.shape, dtype=t.type) for t in tensors
                ]
                vars(network).update(
                    {f"get_{kind}": listed.__getitem__, f"num_{kind}s": len(listed)}
                )
            return not faults

        faults = []
        parser = SimpleNamespace(parse=parse, get_error=faults.__getitem__)
        return parser

    def Builder(self, logger):
        def create_network(flags):
            assert flags == 1 << STRONGLY_TYPED
            return SimpleNamespace()

        def create_builder_config():
            def set_timing_cache(cache, ignore_mismatch):
                config.timings = cache if cache.content in (b"", self.driver) else None
                return config.timings is not None

            def set_compute_capability(capability, index):
                is_allowed = index < config.num_compute_capabilities
                if is_allowed:
                    config.targets[index] = capability
                return is_allowed

            config = SimpleNamespace(
                num_compute_capabilities=0,
                set_compute_capability=set_compute_capability,
                targets={},
                set_timing_cache=set_timing_cache,
                clear_flag=lambda flag: None,
                timings=SimpleNamespace(content=b""),
            )
            config.create_timing_cache = lambda content: SimpleNamespace(content=content)
            return config

        def build_serialized_network(network, config):
            self.builds.append("warm" if config.timings.content else "cold")
            self.targets.append(config.targets)
            config.timings.serialize = lambda: memoryview(self.driver)
            return memoryview(self.driver + network.graph) if self.can_build else None

        return SimpleNamespace(
            create_network=create_network,
            create_builder_config=create_builder_config,
            build_serialized_network=build_serialized_network,
        )


class FakeDeviceValue:
    def __init__(self, shape, element_type, device_type, device_id):
        assert device_type == "cuda"
        self.array = np.zeros(shape, element_type)

    def update_inplace(self, data):
        assert data.flags.c_contiguous
        assert (data.shape, data.dtype) == (self.array.shape, self.array.dtype)
        self.array[...] = data

    def numpy(self):
        return self.array.copy()


class FakeCudaSession:
    """With a CUDA graph, every run uses the buffers and the thread of the first."""

    finds_cudnn = True

    def __init__(self, graph, options, providers, enable_fallback):
        ((name, settings),) = providers
        assert name == "CUDAExecutionProvider" and settings["enable_cuda_graph"] == "1"
        self._session, self._captured = cpu_session(graph), None
        self.get_inputs, self.get_outputs = self._session.get_inputs, self._session.get_outputs

    def get_providers(self):
        return ["CUDAExecutionProvider"] * self.finds_cudnn + ["CPUExecutionProvider"]

    def io_binding(self):
        inputs, outputs = {}, {}
        return SimpleNamespace(
            bound=(inputs, outputs),
            bind_ortvalue_input=inputs.__setitem__,
            bind_ortvalue_output=outputs.__setitem__,
            synchronize_outputs=lambda: None,
        )

    def run_with_iobinding(self, binding):
        assert vars(self).setdefault("_thread", threading.get_ident()) == threading.get_ident()
        inputs, outputs = self._captured = self._captured or tuple(map(dict, binding.bound))
        arrays = self._session.run(list(outputs), {name: v.array for name, v in inputs.items()})
        for value, array in zip(outputs.values(), arrays, strict=True):
            value.array[...] = array
