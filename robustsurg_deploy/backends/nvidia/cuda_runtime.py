"""The few CUDA runtime calls that we need, with their errors turned into exceptions."""

import ctypes
import weakref
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import numpy as np
from cuda.bindings import runtime as cuda

from robustsurg_deploy.support.arrays import Array
from robustsurg_deploy.support.errors import BackendError, NoGpuError


def checked(returned: tuple[Any, ...]) -> Any:
    """Every binding returns its status first, then its result if it has one."""
    status, *results = returned
    if status != cuda.cudaError_t.cudaSuccess:
        raise BackendError(f"CUDA failed with {status.name}")
    return results[0] if results else None


def gpu_name() -> str:
    try:
        status, count = cuda.cudaGetDeviceCount()
        cause = status.name
    except RuntimeError:  # some releases of the bindings raise where there is no driver
        count = 0
        cause = "no driver"
    # With no driver at all the status is the same, but the driver's version is 0.
    driver = checked(cuda.cudaDriverGetVersion()) if cause == "cudaErrorInsufficientDriver" else 0
    if driver:
        raise BackendError(
            f"the NVIDIA driver supports only CUDA {driver // 1000}, and CUDA 13 is needed; "
            "install driver 580 or later"
        )
    if not count:
        raise NoGpuError(
            f"no NVIDIA GPU was found ({cause}); check nvidia-smi, or use --backend openvino"
        )
    return str(checked(cuda.cudaGetDeviceProperties(0)).name.decode())


@dataclass(frozen=True)
class Buffer:
    host: Array  # pinned
    device: int


class Stream:
    """A stream of its own, with buffers and graphs that are freed when it is."""

    def __init__(self) -> None:
        self._releases = ExitStack()
        weakref.finalize(self, self._releases.close).atexit = False
        self.handle = checked(cuda.cudaStreamCreateWithFlags(cuda.cudaStreamNonBlocking))
        self._releases.callback(cuda.cudaStreamDestroy, self.handle)

    def allocate(self, shape: tuple[int, ...], dtype: Any) -> Buffer:
        size = int(np.prod(shape)) * np.dtype(dtype).itemsize
        host = checked(cuda.cudaMallocHost(size))
        self._releases.callback(cuda.cudaFreeHost, host)
        device = checked(cuda.cudaMalloc(size))
        self._releases.callback(cuda.cudaFree, device)
        memory = (ctypes.c_byte * size).from_address(int(host))
        return Buffer(np.frombuffer(memory, dtype).reshape(shape), int(device))

    def upload(self, buffer: Buffer) -> None:
        host = buffer.host
        kind = cuda.cudaMemcpyKind.cudaMemcpyHostToDevice
        checked(
            cuda.cudaMemcpyAsync(buffer.device, host.ctypes.data, host.nbytes, kind, self.handle)
        )

    def download(self, buffer: Buffer) -> None:
        host = buffer.host
        kind = cuda.cudaMemcpyKind.cudaMemcpyDeviceToHost
        checked(
            cuda.cudaMemcpyAsync(host.ctypes.data, buffer.device, host.nbytes, kind, self.handle)
        )

    def capture(self, enqueue: Callable[[], None]) -> Any:
        """Record what `enqueue` puts on the stream as a graph for `launch`."""
        mode = cuda.cudaStreamCaptureMode.cudaStreamCaptureModeThreadLocal
        checked(cuda.cudaStreamBeginCapture(self.handle, mode))
        try:
            enqueue()
        finally:
            ended = cuda.cudaStreamEndCapture(self.handle)
        graph = checked(ended)
        self._releases.callback(cuda.cudaGraphDestroy, graph)
        executable = checked(cuda.cudaGraphInstantiate(graph, 0))
        self._releases.callback(cuda.cudaGraphExecDestroy, executable)
        return executable

    def launch(self, executable: Any) -> None:
        checked(cuda.cudaGraphLaunch(executable, self.handle))

    def wait(self) -> None:
        checked(cuda.cudaStreamSynchronize(self.handle))
