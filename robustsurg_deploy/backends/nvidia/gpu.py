"""What the GPU back ends share: one fixed-shape program for each shape of input."""

from abc import ABC, abstractmethod
from collections import OrderedDict
from collections.abc import Callable

from robustsurg_deploy.backends.nvidia.frame_graph import frame_inputs
from robustsurg_deploy.backends.protocol import Outputs
from robustsurg_deploy.scope.geometry import Box
from robustsurg_deploy.support.arrays import Array, Image

Inputs = dict[str, Array]
Program = Callable[[Inputs], Outputs]
MAX_PROGRAMS = 4  # each holds GPU memory


class GpuBackend(ABC):
    def __init__(self) -> None:
        self._programs: OrderedDict[object, Program] = OrderedDict()

    @abstractmethod
    def build(self, example: Inputs) -> Program:
        """A program for these shapes: of `image`, or of the inputs of `frame_inputs`."""

    def program_for(self, inputs: Inputs) -> Program:
        shapes = tuple(array.shape for array in inputs.values())
        if shapes not in self._programs:
            if len(self._programs) == MAX_PROGRAMS:
                self._programs.popitem(last=False)
            self._programs[shapes] = self.build(inputs)
        self._programs.move_to_end(shapes)
        return self._programs[shapes]

    def infer(self, images: Image) -> Outputs:
        inputs = {"image": images}
        return self.program_for(inputs)(inputs)

    def segment(self, frame: Image, box: Box) -> Outputs:
        inputs = frame_inputs(frame, box)
        outputs = self.program_for(inputs)(inputs)
        return outputs | {"mask": outputs["mask"][0]}
