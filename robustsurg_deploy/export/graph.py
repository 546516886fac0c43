"""Trace a folded network into one clean ONNX graph."""

import logging
import warnings

import onnx
import torch

from robustsurg_deploy.models.dinov2 import Dinov2Encoder
from robustsurg_deploy.models.folding import FoldedNetwork
from robustsurg_deploy.models.frozen_dinov2 import FrozenDinov2Encoder
from robustsurg_deploy.support.arrays import Size

OPSET = 18
IR_VERSION = 10  # the newest that TensorRT 10.12 and older onnxruntime releases read


def trace_to_onnx(folded: FoldedNetwork, size: Size, any_batch: bool = False) -> onnx.ModelProto:
    """The graph takes `image`, Bxhxwx3 uint8 RGB; B is 1 unless `any_batch`."""
    if isinstance(folded.network.encoder, Dinov2Encoder | FrozenDinov2Encoder):
        folded.network.encoder.fix_size(size)
    example = torch.zeros(2 if any_batch else 1, *size, 3, dtype=torch.uint8)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            folded,
            (example,),
            input_names=["image"],
            output_names=list(folded.network.output_names),
            opset_version=OPSET,
            dynamic_shapes=({0: "batch"},) if any_batch else None,
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    model.ir_version = IR_VERSION
    _strip_metadata(model.graph)
    return model


def _strip_metadata(graph: onnx.GraphProto) -> None:
    """The exporter records stack traces, which hold local paths."""
    items = [*graph.node, *graph.input, *graph.output, *graph.value_info, *graph.initializer]
    for item in graph, *items:
        item.ClearField("metadata_props")
        item.ClearField("doc_string")
