"""What the GPU back ends share: one fixed-shape program for each shape of input."""

import threading
from abc import abstractmethod
from collections import OrderedDict
from collections.abc import Callable

from robustsurg_deploy.backends.nvidia.frame_graph import frame_inputs
from robustsurg_deploy.backends.protocol import Backend, NetworkOutputs
from robustsurg_deploy.scope.geometry import Box
from robustsurg_deploy.support.arrays import Array, Image

NamedArrays = dict[str, Array]
Program = Callable[[NamedArrays], NamedArrays]
MAX_PROGRAMS = 4  # each holds GPU memory


class GpuBackend(Backend):
    def __init__(self) -> None:
        self._programs: OrderedDict[object, Program] = OrderedDict()
        self._lock = threading.Lock()

    @abstractmethod
    def build(self, example: NamedArrays) -> Program:
        """A program for these shapes: of `image`, or of the inputs of `frame_inputs`."""

    def program_for(self, inputs: NamedArrays) -> Program:
        shapes = tuple(array.shape for array in inputs.values())
        if shapes not in self._programs:
            if len(self._programs) == MAX_PROGRAMS:
                self._programs.popitem(last=False)
            self._programs[shapes] = self.build(inputs)
        self._programs.move_to_end(shapes)
        return self._programs[shapes]

    def infer(self, images: Image, *, overlap: bool = False) -> NetworkOutputs:
        return self._run({"image": images})

    def infer_whole_frame(self, frame: Image, box: Box) -> NetworkOutputs:
        return self._run(frame_inputs(frame, box))

    def _run(self, inputs: NamedArrays) -> NetworkOutputs:
        with self._lock:
            program = self.program_for(inputs)
            return NetworkOutputs.from_names(program(inputs))
