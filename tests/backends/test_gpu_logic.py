import gc
import runpy

import numpy as np
import onnx
import onnxruntime
import pytest

from robustsurg_deploy import Segmenter
from robustsurg_deploy.backends import onnxruntime_cpu
from robustsurg_deploy.backends.registry import BACKENDS, load_backend
from robustsurg_deploy.errors import BackendError, InputError
from tests.support import fake_gpu
from tests.support.paths import ROOT


@pytest.fixture
def model(phantom_models):
    return phantom_models["fp32"]


def test_engines_are_built_once_for_each_model_version_and_gpu(gpu, model, phantom_models):
    for path in model, model, phantom_models["int8"]:
        load_backend(path, "tensorrt")
    assert gpu.trt.builds == ["cold", "warm"]
    gpu.trt.__version__ = "10.12.0.36"
    load_backend(model, "tensorrt")
    gpu.cuda.gpu = "Another GPU"
    load_backend(model, "tensorrt")
    assert gpu.trt.builds[2:] == ["cold", "cold"]


def test_damaged_and_stale_engines_are_rebuilt(gpu, model):
    load_backend(model, "tensorrt")
    (engine,) = gpu.cache.glob("*.engine")
    engine.write_bytes(engine.read_bytes()[:-9])
    load_backend(model, "tensorrt")
    gpu.trt.driver = b"driver-2"
    load_backend(model, "tensorrt")
    load_backend(model, "tensorrt")
    assert gpu.trt.builds == ["cold", "warm", "cold"]


def test_a_cache_that_cannot_be_written_only_warns(gpu, model, caplog):
    gpu.cache.write_text("a file in the way")
    assert load_backend(model, "tensorrt").info.name == "tensorrt"
    assert "ROBUSTSURG_CACHE" in caplog.text


def test_a_frame_is_one_graph_launch_and_memory_is_given_back(gpu, model):
    segmenter = Segmenter(model, "tensorrt")
    for width in range(40, 47):
        launches = gpu.cuda.launches
        segmenter(np.zeros((40, width, 3), np.uint8))
        assert gpu.cuda.launches == launches + 1
    gc.collect()
    assert len(gpu.cuda.streams) == 4
    del segmenter
    gc.collect()
    assert not (gpu.cuda.streams or gpu.cuda.device or gpu.cuda.pinned or gpu.cuda.graphs)


@pytest.mark.parametrize(
    ("part", "attribute", "value", "cause"),
    [
        ("cuda", "gpu", None, "no NVIDIA GPU"),
        ("cuda", "free_bytes", 10, "cudaErrorMemoryAllocation"),
        ("trt", "can_build", False, "could not build"),
        ("trt", "__version__", "10.3.0", "not 10.12 to 11"),
    ],
)
def test_tensorrt_by_name_fails_with_the_cause(gpu, model, part, attribute, value, cause):
    setattr(getattr(gpu, part), attribute, value)
    with pytest.raises(BackendError, match=cause):
        load_backend(model, "tensorrt")


def test_a_graph_that_tensorrt_cannot_parse_reports_the_parsers_errors(gpu, model, tmp_path):
    changed = onnx.load(model)
    next(node for node in changed.graph.node if node.op_type == "Relu").op_type = "Mish"
    onnx.save(changed, tmp_path / "odd.onnx")
    with pytest.raises(BackendError, match="unsupported operator Mish"):
        load_backend(tmp_path / "odd.onnx", "tensorrt")


def test_cuda_never_runs_on_the_cpu_in_silence(gpu, model, monkeypatch):
    monkeypatch.setattr(fake_gpu.FakeCudaSession, "finds_cudnn", False)
    with pytest.raises(BackendError, match="would run on the CPU"):
        load_backend(model, "cuda")
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: ["CPUExecutionProvider"])
    with pytest.raises(BackendError, match="has no CUDA"):
        load_backend(model, "cuda")


def test_auto_takes_the_fastest_that_works_and_says_why_not(gpu, model, caplog):
    gpu.trt.can_build = False
    assert load_backend(model).info.name == "cuda"
    assert "Not using tensorrt" in caplog.text
    gpu.trt.can_build = True
    assert load_backend(model).info.name == "tensorrt"
    gpu.cuda.gpu = None
    caplog.clear()
    assert load_backend(model).info.name == "openvino" and not caplog.text


def test_export_for_tensorrt_caches_an_engine_or_says_how_to_finish(
    gpu, cli, phantom_models, tmp_path
):
    command = "export", "--ckpt", phantom_models["checkpoint"], "--format", "tensorrt", "-o"
    assert "engine cached" in cli(*command, tmp_path / "a.onnx").stdout
    assert list(gpu.cache.glob("*.engine"))
    gpu.cuda.gpu = None
    assert "copy it to the GPU machine" in cli(*command, tmp_path / "b.onnx", status=1).stderr
    assert load_backend(tmp_path / "b.onnx").description.precision == "fp16"


def test_the_gpu_check_passes_fails_on_the_budget_and_fails_without_a_gpu(gpu, model, monkeypatch):
    check = runpy.run_path(str(ROOT / "export/check_gpu.py"))["check"]
    monkeypatch.delitem(BACKENDS, "onnxruntime")  # the stand-in has taken its place
    assert check(str(model), 1e9, 2) == []
    assert [fault.split()[0] for fault in check(str(model), 0, 2)] == ["tensorrt:", "cuda:"]
    gpu.cuda.gpu = None
    assert check(str(model), 1e9, 2) == ["no back end runs on a GPU here"]


def test_clashing_onnxruntime_wheels_are_reported(model, monkeypatch):
    monkeypatch.setattr(onnxruntime_cpu.metadata, "distributions", lambda name: [name])
    with pytest.raises(BackendError, match="both installed"):
        load_backend(model, "onnxruntime")


def test_each_back_end_names_the_kind_of_file_it_takes(phantom_models, model):
    with pytest.raises(InputError, match="takes a checkpoint"):
        load_backend(model, "torch")
    with pytest.raises(InputError, match="robustsurg-export"):
        load_backend(phantom_models["checkpoint"], "openvino")


def test_the_precision_reported_is_the_one_computed_in(phantom_models):
    ran = [load_backend(phantom_models[p], "openvino").info.precision for p in ("fp16", "int8")]
    assert ran == ["fp32", "int8"]
