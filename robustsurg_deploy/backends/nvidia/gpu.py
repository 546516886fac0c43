"""What the GPU back ends share: one fixed-shape program for each size of batch.

Frames reach a GPU at the model's input size, so no program depends on the size of a frame.
"""

import threading
from abc import abstractmethod
from collections import OrderedDict
from collections.abc import Callable

from robustsurg_deploy.backends.model_file import ModelFile, copy_of
from robustsurg_deploy.backends.protocol import Backend, NetworkOutputs
from robustsurg_deploy.support.arrays import Array, Image

Program = Callable[[Image], dict[str, Array]]
MAX_PROGRAMS = 4  # each holds GPU memory


def fixed_graph(model: ModelFile, batch: int = 1) -> bytes:
    """The model's graph with every shape fixed, as a CUDA graph needs."""
    fixed = copy_of(model.proto)
    for value in *fixed.graph.input, *fixed.graph.output:
        value.type.tensor_type.shape.dim[0].dim_value = batch
    del fixed.graph.value_info[:]
    return fixed.SerializeToString(deterministic=True)


class GpuBackend(Backend):
    def __init__(self) -> None:
        self._programs: OrderedDict[int, Program] = OrderedDict()
        self._lock = threading.Lock()

    @abstractmethod
    def build(self, batch: int) -> Program: ...

    def program_for(self, batch: int) -> Program:
        if batch not in self._programs:
            if len(self._programs) == MAX_PROGRAMS:
                self._programs.popitem(last=False)
            self._programs[batch] = self.build(batch)
        self._programs.move_to_end(batch)
        return self._programs[batch]

    def infer(self, images: Image, *, overlap: bool = False) -> NetworkOutputs:
        with self._lock:
            program = self.program_for(len(images))
            return NetworkOutputs.from_names(program(images))
