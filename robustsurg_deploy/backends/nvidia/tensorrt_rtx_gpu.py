"""TensorRT for RTX cards. Its engines have really been built, but never run on a GPU."""

import tensorrt_rtx as trt

from robustsurg_deploy.backends.cache import EngineCache
from robustsurg_deploy.backends.model_file import ModelFile
from robustsurg_deploy.backends.nvidia.cuda_runtime import gpu_name
from robustsurg_deploy.backends.nvidia.tensorrt_engines import EngineBackend
from robustsurg_deploy.backends.nvidia.tensorrt_plans import build_plan
from robustsurg_deploy.support.cores import Cores


class TensorRtRtxBackend(EngineBackend):
    def __init__(self, model: ModelFile, cores: Cores) -> None:
        super().__init__(
            "tensorrt-rtx", trt, model, gpu_name(), EngineCache(trt.__version__, "RTX")
        )

    def plan(self, graph: bytes) -> bytes:
        return build_plan(trt, self._logger, graph).content
