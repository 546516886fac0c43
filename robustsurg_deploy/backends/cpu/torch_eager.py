"""Plain PyTorch in FP32 on the unfolded checkpoint: the reference for every other back end."""

import threading
from collections.abc import Callable
from pathlib import Path

import torch

from robustsurg_deploy.backends.hardware import cpu_name
from robustsurg_deploy.backends.protocol import Backend, BackendInfo, NetworkOutputs
from robustsurg_deploy.models.checkpoint import load_checkpoint
from robustsurg_deploy.support.arrays import Image
from robustsurg_deploy.support.cores import Cores


def profile_torch(run: Callable[[], object], on_gpu: bool) -> dict[str, float]:
    run()
    with torch.profiler.profile() as profiler:
        run()
    totals = {
        event.key: event.self_device_time_total if on_gpu else event.self_cpu_time_total
        for event in profiler.key_averages()
    }
    return {name: micros / 1000 for name, micros in totals.items() if micros}


class TorchBackend(Backend):
    def __init__(self, path: Path, cores: Cores | None = None, device: str = "cpu") -> None:
        if cores and cores.limit:
            torch.set_num_threads(cores.count)
        network, self.description = load_checkpoint(path)
        self._network = network.to(device)
        self._device = device
        self._lock = threading.Lock()
        hardware = cpu_name() if device == "cpu" else torch.cuda.get_device_name()
        self.info = BackendInfo("torch", str(torch.__version__), hardware, "fp32")

    @torch.inference_mode()
    def infer(self, images: Image, *, overlap: bool = False) -> NetworkOutputs:
        pixels = torch.tensor(images, device=self._device).permute(0, 3, 1, 2).contiguous()
        with self._lock:
            tensors = self._network.outputs(pixels / 255)
        arrays = {name: tensor.cpu().numpy() for name, tensor in tensors.items()}
        return NetworkOutputs.from_names(arrays)

    def profile(self, images: Image) -> dict[str, float]:
        return profile_torch(lambda: self.infer(images), self._device != "cpu")
