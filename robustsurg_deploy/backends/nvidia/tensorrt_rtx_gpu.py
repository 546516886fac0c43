"""TensorRT for RTX cards. Its engines have really been built, but never run on a GPU."""

from typing import Any

import tensorrt_rtx as trt

from robustsurg_deploy.backends.cache import EngineCache
from robustsurg_deploy.backends.model_file import ModelFile
from robustsurg_deploy.backends.nvidia.cuda_runtime import gpu_name
from robustsurg_deploy.backends.nvidia.tensorrt_engines import EngineBackend
from robustsurg_deploy.backends.nvidia.tensorrt_plans import build_plan
from robustsurg_deploy.support.cores import Cores
from robustsurg_deploy.support.errors import BackendError


class TensorRtRtxBackend(EngineBackend):
    def __init__(self, model: ModelFile, cores: Cores) -> None:
        gpu = gpu_name()
        super().__init__("tensorrt-rtx", trt, model, gpu, EngineCache(trt.__version__, gpu))

    def plan(self, graph: bytes) -> bytes:
        return build_plan(trt, self._logger, graph, _target_this_card).content


def _target_this_card(config: Any) -> None:
    """By default a plan serves Ampere and later, and so no Turing card."""
    config.num_compute_capabilities = 1
    if not config.set_compute_capability(trt.ComputeCapability.CURRENT, 0):
        raise BackendError("TensorRT-RTX cannot build for this GPU; use --backend tensorrt")
