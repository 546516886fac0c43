"""PyTorch on CUDA: folded, FP16, channels-last, compiled, and replayed as one CUDA graph."""

import functools
import logging
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from robustsurg_deploy.backends.cpu.torch_eager import profile_torch
from robustsurg_deploy.backends.nvidia.gpu import GpuBackend, NamedArrays
from robustsurg_deploy.backends.protocol import BackendInfo
from robustsurg_deploy.models.checkpoint import load_checkpoint
from robustsurg_deploy.models.folding import FoldedNetwork
from robustsurg_deploy.support.arrays import Image, Size
from robustsurg_deploy.support.cores import Cores
from robustsurg_deploy.support.errors import NoGpuError, one_line

WARM_UP_RUNS = 3

log = logging.getLogger(__name__)


def _grid(size: Size, device: torch.device) -> Tensor:
    down, across = ((2 * torch.arange(side, device=device) + 1) / side - 1 for side in size)
    return torch.stack(torch.meshgrid(across, down, indexing="xy"), dim=-1)[None]


def cut_picture(frame: Tensor, scale: Tensor, centre: Tensor, size: Size) -> Tensor:
    """The twin of the first half of frame_graph.with_whole_frame."""
    in_frame = _grid((2 * size[0], 2 * size[1]), frame.device) * scale + centre
    planes = frame.permute(0, 3, 1, 2).float()
    samples = F.grid_sample(planes, in_frame, padding_mode="border", align_corners=False)
    return F.avg_pool2d(samples, 2).permute(0, 2, 3, 1).contiguous()


def place_mask(logits: Tensor, scale: Tensor, centre: Tensor, size: Size) -> Tensor:
    """The twin of its second half."""
    in_box = (_grid(size, logits.device) - centre) / scale
    full = F.grid_sample(logits, in_box, padding_mode="border", align_corners=False)
    return (full.argmax(dim=1) * (in_box.abs().amax(dim=3) < 1)).to(torch.uint8)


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
    def __init__(self, function: Callable[..., dict[str, Tensor]], example: NamedArrays) -> None:
        self._inputs = {
            name: torch.tensor(array.copy()).pin_memory() for name, array in example.items()
        }
        self._stream = torch.cuda.Stream()
        self._graph = torch.cuda.CUDAGraph()

        def run() -> dict[str, Tensor]:
            return function(*(host.cuda(non_blocking=True) for host in self._inputs.values()))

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

    def __call__(self, inputs: NamedArrays) -> NamedArrays:
        for name, host in self._inputs.items():
            np.copyto(host.numpy(), inputs[name])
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
        compiled = functools.partial(torch.compile, disable=not can_compile("cuda"))
        self._network = compiled(folded, dynamic=False)
        # Compiled apart from the network, so that a new frame size does not compile that again.
        self._cut = compiled(cut_picture)
        self._place = compiled(place_mask)
        gpu = torch.cuda.get_device_name()
        self.info = BackendInfo("torch-cuda", str(torch.__version__), gpu, "fp16")

    def _whole_frame(self, frame: Tensor, scale: Tensor, centre: Tensor) -> dict[str, Tensor]:
        outputs = self._network(self._cut(frame, scale, centre, self.description.input_size))
        size = frame.shape[1], frame.shape[2]
        return outputs | {"mask": self._place(outputs["logits"], scale, centre, size)}

    def build(self, example: NamedArrays) -> CapturedProgram:
        if "image" in example:
            return CapturedProgram(lambda image: self._network(image.float()), example)
        return CapturedProgram(self._whole_frame, example)

    def profile(self, images: Image) -> dict[str, float]:
        return profile_torch(lambda: self.infer(images), on_gpu=True)
