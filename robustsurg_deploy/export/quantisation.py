"""Rewrite an FP32 graph with the symmetric INT8 Q/DQ nodes that every back end accepts."""

from collections.abc import Sequence

import numpy as np
import onnx
from onnx import helper, numpy_helper

from robustsurg_deploy.export.calibration import activation_scales
from robustsurg_deploy.support.arrays import Array, Image

# 7 bits: CPUs without VNNI add pairs of products in 16 bits, which 8-bit weights overflow.
WEIGHT_LEVELS = 63


def quantise(model: onnx.ModelProto, frames: Sequence[Image]) -> onnx.ModelProto:
    """Convolutions get INT8 inputs and weights. DIFE's statistics and gates stay in FP32."""
    model = onnx.shape_inference.infer_shapes(model)
    graph = model.graph
    convolutions = _spatial_convolutions(graph)
    inputs = list(dict.fromkeys(node.input[0] for node in convolutions))
    scales = activation_scales(model, inputs, frames)
    constants = {tensor.name: tensor for tensor in graph.initializer}

    def constant(name: str, values: Array) -> str:
        graph.initializer.append(numpy_helper.from_array(values, name))
        return name

    def scale_and_zero(name: str, scale: Array) -> list[str]:
        scale_name = constant(f"{name}_scale", scale.astype(np.float32))
        zero_name = constant(f"{name}_zero", np.zeros(scale.shape, np.int8))
        return [scale_name, zero_name]

    nodes = []
    for node in convolutions:
        name = f"{node.output[0]}_weight"
        weights, scale = quantise_weights(numpy_helper.to_array(constants[node.input[1]]))
        stored = [constant(f"{name}_q", weights), *scale_and_zero(name, scale)]
        nodes.append(helper.make_node("DequantizeLinear", stored, [name], axis=0))
        node.input[1] = name
    for node in graph.node:
        # Skip connections read the rounded tensor too, so that engines keep one INT8 copy.
        node.input[:] = [f"{name}_dq" if name in scales else name for name in node.input]
        nodes.append(node)
        name = node.output[0]
        if name in scales:
            grid = scale_and_zero(name, np.array(scales[name]))
            nodes.append(helper.make_node("QuantizeLinear", [name, *grid], [f"{name}_q"]))
            nodes.append(helper.make_node("DequantizeLinear", [f"{name}_q", *grid], [f"{name}_dq"]))

    used = {name for node in nodes for name in node.input}
    kept = [tensor for tensor in graph.initializer if tensor.name in used]
    rewritten = helper.make_graph(nodes, graph.name, graph.input, graph.output, kept)
    return helper.make_model(
        rewritten, opset_imports=model.opset_import, ir_version=model.ir_version
    )


def _spatial_convolutions(graph: onnx.GraphProto) -> list[onnx.NodeProto]:
    """All but those on a pooled 1x1 map, which cost nothing."""
    pooled = set()
    for value in graph.value_info:
        shape = [dim.dim_value for dim in value.type.tensor_type.shape.dim]
        if shape[2:] == [1, 1]:
            pooled.add(value.name)
    return [node for node in graph.node if node.op_type == "Conv" and node.input[0] not in pooled]


def quantise_weights(weights: Array) -> tuple[Array, Array]:
    """INT8 weights and one scale for each output channel.

    Each kernel keeps its sum. Rounded to nearest, an edge filter would respond to flat colour,
    and move the channel means that the familiarity tests were fitted to.
    """
    largest = np.abs(weights).max(axis=(1, 2, 3))
    scale = largest.clip(min=1e-8) / WEIGHT_LEVELS
    kernels = weights.reshape(*weights.shape[:2], -1) / scale[:, None, None]
    lower, remainders = np.divmod(kernels.clip(-WEIGHT_LEVELS, WEIGHT_LEVELS), 1)
    ranks = (-remainders).argsort(axis=2).argsort(axis=2)  # the largest remainders round up
    shortfall = remainders.sum(axis=2, keepdims=True).round()
    rounded = lower + (ranks < shortfall)
    return rounded.reshape(weights.shape).astype(np.int8), scale
