"""Even out a tensor's channels before they share one INT8 scale. The graph's answers stay.

A DIFE block's output has a few channels with long tails, and a scale that fits those leaves the
others only a few levels. So each channel is divided by a factor, and the kernels that read it are
multiplied by the same (Xiao et al. 2023, SmoothQuant).
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import onnx
from onnx import helper, numpy_helper

from robustsurg_deploy.backends.model_file import copy_of
from robustsurg_deploy.export.calibration import channel_peaks
from robustsurg_deploy.support.arrays import Array, Image

STRENGTH = 0.85  # 1 makes the channels even, and 0 the kernels' columns
FLOOR = 0.02  # of the largest peak: a channel that calibration found quiet may not stay so


def equalise(model: onnx.ModelProto, frames: Sequence[Image]) -> onnx.ModelProto:
    model = copy_of(model)
    graph = model.graph
    readers = _block_outputs(graph)
    if not readers:
        return model
    constants = {tensor.name: tensor for tensor in graph.initializer}
    peaks = channel_peaks(model, list(readers), frames)
    for name, convolutions in readers.items():
        kernels = [numpy_helper.to_array(constants[node.input[1]]) for node in convolutions]
        factors = _factors(peaks[name], kernels).reshape(1, -1, 1, 1)
        for node, kernel in zip(convolutions, kernels, strict=True):
            node.input[1] = f"{node.output[0]}_evened_kernel"
            graph.initializer.append(numpy_helper.from_array(kernel * factors, node.input[1]))
        _divide(graph, name, factors)
    return model


def _block_outputs(graph: onnx.GraphProto) -> dict[str, list[onnx.NodeProto]]:
    """Each s F + t that only plain convolutions read, with those."""
    products = {node.output[0] for node in graph.node if node.op_type == "Mul"}
    readers: dict[str, list[onnx.NodeProto]] = defaultdict(list)
    for node in graph.node:
        for name in node.input:
            readers[name].append(node)
    found = {}
    for node in graph.node:
        if node.op_type != "Add" or node.input[0] not in products:
            continue
        following = readers[node.output[0]]
        is_sole_reader = len(readers[node.input[0]]) == 1
        if is_sole_reader and following and all(map(_is_plain_convolution, following)):
            found[node.output[0]] = following
    return found


def _is_plain_convolution(node: onnx.NodeProto) -> bool:
    groups = [attribute.i for attribute in node.attribute if attribute.name == "group"]
    return node.op_type == "Conv" and groups in ([], [1])


def _factors(peaks: Array, kernels: Sequence[Array]) -> Array:
    columns = np.zeros_like(peaks)  # the largest weight on each channel, in shares of its row's
    for kernel in kernels:
        magnitudes = np.abs(kernel).max(axis=(2, 3))
        shares = magnitudes / magnitudes.max(axis=1, keepdims=True).clip(1e-12)
        columns = np.maximum(columns, shares.max(axis=0))
    peaks = peaks.clip(max(FLOOR * peaks.max(), 1e-8))
    factors = peaks**STRENGTH / columns.clip(FLOOR) ** (1 - STRENGTH)
    return (factors / factors.mean()).astype(np.float32)


def _divide(graph: onnx.GraphProto, name: str, factors: Array) -> None:
    """s and t are divided, not their result, since they have only one value a channel."""
    graph.initializer.append(numpy_helper.from_array(1 / factors, f"{name}_evening"))
    producers = {node.output[0]: node for node in graph.node}
    addition = producers[name]
    for node in producers[addition.input[0]], addition:
        divided = f"{node.output[0]}_evened"
        step = helper.make_node("Mul", [node.input[1], f"{name}_evening"], [divided])
        node.input[1] = divided
        graph.node.insert(list(graph.node).index(node), step)
