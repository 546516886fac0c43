"""Load a back end by name, or the fastest that works and gives right answers."""

import functools
import logging
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

import numpy as np

from robustsurg_deploy.backends.model_file import ModelFile, read_description
from robustsurg_deploy.backends.protocol import Backend
from robustsurg_deploy.description.model import Task
from robustsurg_deploy.support.cores import Cores
from robustsurg_deploy.support.errors import (
    BackendError,
    InputError,
    MissingExtraError,
    NoGpuError,
    RobustSurgError,
    SettingError,
    one_line,
    require_extra,
)
from robustsurg_deploy.weights import is_checkpoint, resolve_model

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Entry:
    module: str
    class_name: str
    extra: str
    needs: tuple[str, ...]
    takes_checkpoint: bool = False
    on_gpu: bool = False


TORCH_MODULES = ("torch", "torchvision", "timm", "safetensors")
BACKENDS = {  # fastest first
    "tensorrt": Entry(
        "nvidia.tensorrt_gpu", "TensorRtBackend", "gpu", ("tensorrt", "cuda"), on_gpu=True
    ),
    "tensorrt-rtx": Entry(
        "nvidia.tensorrt_rtx_gpu",
        "TensorRtRtxBackend",
        "rtx",
        ("tensorrt_rtx", "cuda"),
        on_gpu=True,
    ),
    "cuda": Entry(
        "nvidia.onnxruntime_cuda", "CudaBackend", "gpu", ("onnxruntime", "cuda"), on_gpu=True
    ),
    "torch-cuda": Entry(
        "nvidia.torch_cuda",
        "TorchCudaBackend",
        "export",
        TORCH_MODULES,
        takes_checkpoint=True,
        on_gpu=True,
    ),
    "openvino": Entry("cpu.openvino_cpu", "OpenVinoBackend", "", ("openvino",)),
    "onnxruntime": Entry("cpu.onnxruntime_cpu", "OnnxRuntimeBackend", "ort", ("onnxruntime",)),
    "torch": Entry(
        "cpu.torch_eager", "TorchBackend", "export", TORCH_MODULES, takes_checkpoint=True
    ),
}
COMMAND_FOR = {"segmentation": "robustsurg-segment", "classification": "robustsurg-classify"}


def locate(model: str | Path, backend: str) -> Path:
    """The file that a back end would run for this model."""
    if backend != "auto" and backend not in BACKENDS:
        raise SettingError(f"unknown back end '{backend}'; choose auto, {', '.join(BACKENDS)}")
    return resolve_model(model, backend != "auto" and BACKENDS[backend].takes_checkpoint)


def load_backend(
    model: str | Path, name: str = "auto", task: Task | None = None, cores: Cores | None = None
) -> Backend:
    """A back end named here runs or raises; only "auto" moves on to another."""
    path = locate(model, name)
    stored = path if is_checkpoint(path) else ModelFile.read(path)
    description = read_description(stored) if isinstance(stored, Path) else stored.description
    actual = description.task
    if task not in (None, actual):
        raise InputError(
            f"{model}: is a {actual} model, not a {task} one; use {COMMAND_FOR[actual]}"
        )
    load = functools.partial(_load, path, stored, cores or Cores())
    return _load_fastest(path, load) if name == "auto" else load(name)


def _load_fastest(path: Path, load: Callable[[str], Backend]) -> Backend:
    failure: RobustSurgError | None = None
    for name, entry in BACKENDS.items():
        if entry.takes_checkpoint == is_checkpoint(path):
            try:
                backend = load(name)
                if entry.on_gpu:
                    _check_against_cpu(backend, path, load)
                return backend
            except (MissingExtraError, NoGpuError) as error:
                if failure is None and not entry.on_gpu:
                    failure = error
            except BackendError as error:
                log.warning("Not using %s: %s", name, error)
                failure = error
    raise failure or BackendError(f"{path}: no back end can run it")


def cpu_reference_for(path: Path) -> str:
    """The back end whose answers a GPU's must equal."""
    return "torch" if is_checkpoint(path) else "openvino"


def _check_against_cpu(backend: Backend, path: Path, load: Callable[[str], Backend]) -> None:
    from robustsurg_deploy.backends.trust import require_agreement

    require_agreement(backend, path.read_bytes(), lambda: load(cpu_reference_for(path)))


def _load(path: Path, stored: Path | ModelFile, cores: Cores, name: str) -> Backend:
    entry = BACKENDS[name]
    if entry.takes_checkpoint and not is_checkpoint(path):
        raise InputError(f"{path}: the {name} back end takes a checkpoint, and this is not one")
    if is_checkpoint(path) and not entry.takes_checkpoint:
        raise InputError(f"{path}: is a checkpoint; for {name}, run robustsurg-export on it first")
    require_extra(entry.extra, f"The {name} back end", entry.needs)
    try:
        if "cuda" in entry.needs:  # without a GPU, its slow imports are never made
            import_module(f"{__package__}.nvidia.cuda_runtime").gpu_name()
        module = import_module(f"{__package__}.{entry.module}")
        backend: Backend = getattr(module, entry.class_name)(stored, cores)
        # Some faults only show once a frame runs.
        frame = np.zeros((*backend.description.input_size, 3), np.uint8)
        backend.infer(frame[None])
    except RobustSurgError:
        raise
    except Exception as error:  # every engine has its own exception types
        raise BackendError(f"{name} cannot run {path}: {one_line(error)[:300]}") from error
    return backend
