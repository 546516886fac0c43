"""PyTorch on CUDA: folded, FP16, channels-last, compiled, and replayed as one CUDA graph."""

import logging
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from robustsurg_deploy.backends.cpu.torch_eager import profile_torch
from robustsurg_deploy.backends.nvidia.gpu import GpuBackend
from robustsurg_deploy.backends.protocol import BackendInfo
from robustsurg_deploy.models.checkpoint import load_checkpoint
from robustsurg_deploy.models.folding import FoldedNetwork
from robustsurg_deploy.support.arrays import Array, Image
from robustsurg_deploy.support.cores import Cores
from robustsurg_deploy.support.errors import NoGpuError, one_line

WARM_UP_RUNS = 3

log = logging.getLogger(__name__)


def can_compile(device: str) -> bool:
    try:
        torch.compile(lambda values: values * 2 + 1)(torch.ones(2, device=device))
    except Exception as error:  # it needs Triton and a C compiler
        log.warning(
            "PyTorch cannot compile here, so it runs more slowly: %s", one_line(error)[:160]
        )
        return False
    return True


class CapturedProgram:
    @torch.no_grad()
    def __init__(
        self, network: Callable[[Tensor], dict[str, Tensor]], shape: tuple[int, ...]
    ) -> None:
        self._images = torch.zeros(shape, dtype=torch.uint8, pin_memory=True)
        self._stream = torch.cuda.Stream()
        self._graph = torch.cuda.CUDAGraph()

        def run() -> dict[str, Tensor]:
            return network(self._images.cuda(non_blocking=True).float())

        self._stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self._stream), torch.backends.cudnn.flags(True, benchmark=True):
            for _ in range(WARM_UP_RUNS):
                outputs = run()
            self._outputs = {
                name: torch.empty(output.shape, dtype=output.dtype, pin_memory=True)
                for name, output in outputs.items()
            }
            with torch.cuda.graph(
                self._graph, stream=self._stream, capture_error_mode="thread_local"
            ):
                for name, output in run().items():
                    self._outputs[name].copy_(output, non_blocking=True)

    def __call__(self, images: Image) -> dict[str, Array]:
        np.copyto(self._images.numpy(), images)
        with torch.cuda.stream(self._stream):
            self._graph.replay()
        self._stream.synchronize()
        return {name: host.numpy().copy() for name, host in self._outputs.items()}


class TorchCudaBackend(GpuBackend):
    def __init__(self, path: Path, cores: Cores | None = None) -> None:
        super().__init__()
        if not torch.cuda.is_available():
            raise NoGpuError(
                "PyTorch finds no NVIDIA GPU; check nvidia-smi and that torch is a CUDA build, "
                "or use --backend openvino"
            )
        network, self.description = load_checkpoint(path)
        folded = FoldedNetwork(network, half=True).to("cuda", memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._network = torch.compile(folded, dynamic=False, disable=not can_compile("cuda"))
        gpu = torch.cuda.get_device_name()
        self.info = BackendInfo("torch-cuda", str(torch.__version__), gpu, "fp16")

    def build(self, batch: int) -> CapturedProgram:
        return CapturedProgram(self._network, (batch, *self.description.input_size, 3))

    def profile(self, images: Image) -> dict[str, float]:
        return profile_torch(lambda: self.infer(images), on_gpu=True)
