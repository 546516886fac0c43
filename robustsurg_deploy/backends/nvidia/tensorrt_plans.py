"""Turn an ONNX graph into a plan, which is an engine as bytes. `trt` is either TensorRT module."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from robustsurg_deploy.support.errors import BackendError


class Plan(NamedTuple):
    content: bytes
    tensors: dict[str, tuple[tuple[int, ...], str]]  # each input's and output's shape and type


def build_plan(
    trt: Any, logger: Any, graph: bytes, configure: Callable[[Any], None] = lambda config: None
) -> Plan:
    """Strongly typed, so it computes in the types that the graph states."""
    builder = trt.Builder(logger)
    network = builder.create_network(1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
    parser = trt.OnnxParser(network, logger)
    if not parser.parse(graph):
        faults = "; ".join(str(parser.get_error(n)) for n in range(parser.num_errors))
        raise BackendError(f"TensorRT cannot read the model ({faults}); export it again")
    config = builder.create_builder_config()
    configure(config)
    plan = builder.build_serialized_network(network, config)
    if plan is None:
        raise BackendError("TensorRT could not build an engine; see its messages above")
    tensors = [
        *map(network.get_input, range(network.num_inputs)),
        *map(network.get_output, range(network.num_outputs)),
    ]
    return Plan(
        bytes(plan), {t.name: (tuple(t.shape), np.dtype(trt.nptype(t.dtype)).name) for t in tensors}
    )


def build_rtx_plan(graph: bytes) -> Plan:
    """Needs no GPU. The plan serves RTX cards of compute capability 8.0 to 8.9 and 12."""
    import tensorrt_rtx

    return build_plan(tensorrt_rtx, tensorrt_rtx.Logger(tensorrt_rtx.Logger.WARNING), graph)
