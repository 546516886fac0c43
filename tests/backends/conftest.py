import sys
from importlib.machinery import ModuleSpec
from types import SimpleNamespace

import onnxruntime
import pytest

from tests.helpers import fake_gpu

OURS = ("cuda_runtime", "tensorrt_engines", "tensorrt_gpu", "tensorrt_rtx_gpu", "onnxruntime_cuda")


@pytest.fixture
def gpu(monkeypatch, tmp_path):
    """Put the stand-ins where the back ends import CUDA and TensorRT from."""
    cuda = fake_gpu.FakeCuda()
    trt = fake_gpu.FakeTensorRt(cuda)
    trt.__spec__ = ModuleSpec("tensorrt", None)
    monkeypatch.setitem(sys.modules, "tensorrt", trt)
    monkeypatch.setitem(sys.modules, "tensorrt_rtx", trt)
    monkeypatch.setitem(sys.modules, "cuda", SimpleNamespace(__spec__=ModuleSpec("cuda", None)))
    monkeypatch.setitem(sys.modules, "cuda.bindings", SimpleNamespace(runtime=cuda))
    monkeypatch.setattr(onnxruntime, "InferenceSession", fake_gpu.FakeCudaSession)
    monkeypatch.setattr(
        onnxruntime.OrtValue, "ortvalue_from_shape_and_type", fake_gpu.FakeDeviceValue
    )
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: ["CUDAExecutionProvider"])
    monkeypatch.setattr(onnxruntime, "preload_dlls", lambda: None)
    monkeypatch.setenv("ROBUSTSURG_CACHE", str(tmp_path / "cache"))
    forget_our_gpu_modules()
    yield SimpleNamespace(cuda=cuda, trt=trt, cache=tmp_path / "cache")
    forget_our_gpu_modules()


def forget_our_gpu_modules():
    for name in OURS:
        sys.modules.pop(f"robustsurg_deploy.backends.nvidia.{name}", None)
