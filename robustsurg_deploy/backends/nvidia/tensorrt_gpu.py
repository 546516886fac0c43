"""TensorRT 10.13 to 11. Tested against a stand-in only; never run on a GPU."""

import logging
from typing import Any

import tensorrt as trt

from robustsurg_deploy.backends.cache import EngineCache
from robustsurg_deploy.backends.model_file import ModelFile
from robustsurg_deploy.backends.nvidia.cuda_runtime import gpu_name
from robustsurg_deploy.backends.nvidia.tensorrt_engines import EngineBackend
from robustsurg_deploy.backends.nvidia.tensorrt_plans import build_plan
from robustsurg_deploy.support.cores import Cores
from robustsurg_deploy.support.errors import BackendError, install_hint

OLDEST = (10, 13)
TOO_NEW = (12, 0)

log = logging.getLogger(__name__)


class TensorRtBackend(EngineBackend):
    def __init__(self, model: ModelFile, cores: Cores) -> None:
        gpu = gpu_name()
        version = trt.__version__
        if not OLDEST <= tuple(map(int, version.split(".")[:2])) < TOO_NEW:
            raise BackendError(f"TensorRT {version} is not 10.13 to 11: {install_hint('gpu')}")
        super().__init__("tensorrt", trt, model, gpu, EngineCache(version, gpu))

    def plan(self, graph: bytes) -> bytes:
        log.warning("Building a TensorRT engine, which can take minutes; it is then cached")
        plan = build_plan(trt, self._logger, graph, self._configure)
        self._cache.write(self._cache.timings, bytes(self._timings.serialize()))
        return plan.content

    def _configure(self, config: Any) -> None:
        config.clear_flag(trt.BuilderFlag.TF32)
        timings = config.create_timing_cache(self._cache.read(self._cache.timings) or b"")
        if timings is None or not config.set_timing_cache(timings, ignore_mismatch=False):
            timings = config.create_timing_cache(b"")
            config.set_timing_cache(timings, ignore_mismatch=False)
        self._timings = timings
