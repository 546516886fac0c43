import functools
import gc
import runpy
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import onnxruntime
import pytest
import torch

from robustsurg_deploy import Segmenter
from robustsurg_deploy.backends.cpu import onnxruntime_cpu
from robustsurg_deploy.backends.nvidia import torch_cuda
from robustsurg_deploy.backends.registry import load_backend
from robustsurg_deploy.support.errors import BackendError, InputError
from robustsurg_deploy.video import hardware, phantom
from robustsurg_deploy.video.phantom import Phantom
from robustsurg_deploy.video.writing.encoding import Codec
from tests.helpers import fake_gpu
from tests.helpers.clips import read_clip, write_clip
from tests.helpers.paths import ROOT


@pytest.fixture
def model(phantom_models):
    return phantom_models["fp32"]


def test_engines_are_built_once_for_each_model_version_and_gpu(gpu, model, phantom_models):
    for path in model, model, phantom_models["int8"]:
        load_backend(path, "tensorrt")
    assert gpu.trt.builds == ["cold", "warm"]
    gpu.trt.__version__ = "10.13.0.35"
    load_backend(model, "tensorrt")
    gpu.cuda.gpu = "Another GPU"
    load_backend(model, "tensorrt")
    assert gpu.trt.builds[2:] == ["cold", "cold"]


def test_rtx_engines_are_built_for_each_card_at_hand(gpu, model):
    load_backend(model, "tensorrt-rtx")
    load_backend(model, "tensorrt-rtx")
    gpu.cuda.gpu = "A Turing card"
    load_backend(model, "tensorrt-rtx")
    assert gpu.trt.targets == [{0: "current"}] * 2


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


def test_frames_and_sessions_of_any_size_share_one_engine_whose_memory_is_given_back(gpu, model):
    segmenter = Segmenter(model, "tensorrt")
    for width in range(40, 47):
        frame = Phantom(size=(40, width)).draw(0)[0]
        launches = gpu.cuda.launches
        assert np.array_equal(segmenter(frame).logits, segmenter.session()(frame).logits)
        assert gpu.cuda.launches == launches + 2
    assert len(gpu.trt.builds) == len(gpu.cuda.streams) == 1
    del segmenter
    gc.collect()
    assert not (gpu.cuda.streams or gpu.cuda.device or gpu.cuda.pinned or gpu.cuda.graphs)


@pytest.mark.parametrize(
    ("part", "attribute", "value", "cause"),
    [
        ("cuda", "gpu", None, "no NVIDIA GPU"),
        ("cuda", "free_bytes", 10, "cudaErrorMemoryAllocation"),
        ("cuda", "driver", 12040, "only CUDA 12"),
        ("trt", "can_build", False, "could not build"),
        ("trt", "__version__", "10.12.0", "not 10.13 to 11"),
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


@pytest.mark.parametrize("output", ["logits", "statistics", "kinds", "heads", "offsets"])
@pytest.mark.parametrize("precision", ["fp32", "int8"])
def test_auto_moves_on_from_an_engine_that_gets_one_output_wrong(
    gpu, models_with_heads, caplog, precision, output
):
    gpu.cuda.spoilt_output = output
    assert load_backend(models_with_heads[precision]).info.name == "cuda"
    assert "Not using tensorrt:" in caplog.text and f"'{output}'" in caplog.text


@pytest.mark.parametrize("precision", ["fp32", "fp16", "int8"])
def test_auto_checks_a_model_once_on_each_gpu(gpu, phantom_models, precision):
    def launches_to_load():
        before = gpu.cuda.launches
        assert load_backend(phantom_models[precision]).info.name == "tensorrt"
        return gpu.cuda.launches - before

    checked = launches_to_load()
    assert launches_to_load() == 1 < checked
    gpu.cuda.gpu = "Another GPU"
    assert launches_to_load() == checked


def test_a_bad_verdict_stays_and_binds_only_auto(gpu, model, caplog):
    gpu.cuda.spoilt_output = "logits"
    load_backend(model)
    gpu.cuda.spoilt_output = None
    caplog.clear()
    assert load_backend(model).info.name == "cuda" and "To check again" in caplog.text
    assert load_backend(model, "tensorrt").info.name == "tensorrt"


def test_another_engines_rounding_of_the_bundled_model_is_no_disagreement(gpu, caplog):
    assert load_backend("lite").info.name == "tensorrt" and "Not using" not in caplog.text


def test_export_for_tensorrt_caches_an_engine_or_says_how_to_finish(
    gpu, cli, phantom_models, tmp_path
):
    command = "export", "--ckpt", phantom_models["checkpoint"], "--format", "tensorrt", "-o"
    assert "engine cached" in cli(*command, tmp_path / "a.onnx").stdout
    assert list(gpu.cache.glob("*.engine"))
    gpu.cuda.gpu = None
    assert "copy it to the GPU machine" in cli(*command, tmp_path / "b.onnx", status=1).stderr
    assert load_backend(tmp_path / "b.onnx").description.precision == "fp16"


def test_the_gpu_check_fails_on_the_budget_a_wrong_output_or_no_gpu(gpu, model, monkeypatch):
    monkeypatch.setattr(phantom, "Phantom", functools.partial(phantom.Phantom, size=(120, 214)))
    check = runpy.run_path(str(ROOT / "export/check_gpu.py"))["check"]
    assert check(str(model), 1e9, 2) == []
    assert [fault.split()[0] for fault in check(str(model), 0, 2)] == [
        "tensorrt:",
        "tensorrt-rtx:",
        "cuda:",
    ]
    gpu.cuda.spoilt_output = "statistics"
    faults = check(str(model), 1e9, 2)
    assert len(faults) == 2 and all("'statistics' differs" in fault for fault in faults)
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


def test_auto_warns_of_an_old_driver_and_not_of_none(gpu, model, caplog):
    gpu.cuda.driver = 0
    assert load_backend(model).info.name == "openvino" and not caplog.text
    gpu.cuda.driver = 12040
    assert load_backend(model).info.name == "openvino" and "driver 580" in caplog.text


def test_cuda_serves_several_threads_and_reversed_channels(gpu, model):
    segmenter, frame = Segmenter(model, "cuda"), Phantom(size=(64, 96)).draw(0)[0]
    expected = segmenter(frame).mask
    with ThreadPoolExecutor(2) as pool:
        for result in pool.map(segmenter, [frame[..., ::-1].copy()[..., ::-1]] * 3):
            assert np.array_equal(result.mask, expected)


@pytest.mark.parametrize("can_open", [False, True])
def test_nvidias_codecs_are_used_where_they_open_and_software_elsewhere(
    gpu, cli, model, tmp_path, monkeypatch, can_open
):
    """Both cases are staged, so the answer is the same on a machine with a GPU and without."""

    def accelerator(device, allow_software_fallback):
        if not can_open:
            raise RuntimeError("no such device")

    monkeypatch.setattr(hardware, "HWAccel", accelerator)
    monkeypatch.setattr(hardware, "NVENC", Codec() if can_open else Codec("absent", {}))
    clip = write_clip(tmp_path / "a.mp4", [Phantom(size=(64, 96)).draw(0)[0]] * 2)
    ended = cli("segment", clip, "--model", model, "--backend", "cuda", "-o", tmp_path / "b.mp4")
    if can_open:
        assert "decoded with NVDEC, encoded with NVENC" in ended.stderr
    else:
        assert "decoded in software, encoded in software" in ended.stderr
    assert len(read_clip(tmp_path / "b.mp4")[0]) == 2


def test_torch_runs_eagerly_and_says_so_where_it_cannot_compile(monkeypatch, caplog):
    monkeypatch.setattr(torch, "compile", lambda function: lambda values: 1 / 0)
    assert not torch_cuda.can_compile("cpu") and "cannot compile" in caplog.text
