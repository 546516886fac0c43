"""INT8 for a frozen transformer, and the skeleton of such a model file that the package bundles."""

import re
from pathlib import Path

import numpy as np
import onnx
import safetensors
from onnx import helper, numpy_helper

from robustsurg_deploy.backends.model_file import copy_of
from robustsurg_deploy.weights.assembly import backbone_of, matrix_bytes, round_weights

OUTPUT_AXES = {"MatMul": 1, "Conv": 0}
MIN_VALUES = 20_000  # smaller layers give the scores, and save nothing
MAX_KERNEL_SIDE = 3  # the patch embedding's larger kernels keep their precision


def quantise_weights_only(model: onnx.ModelProto) -> onnx.ModelProto:
    """A few tokens are far larger than the rest, so no fixed scale suits the activations.

    Engines that can, such as OpenVINO with VNNI, round those token by token as they run.
    """
    model = copy_of(model)
    graph = model.graph
    constants = {tensor.name: tensor for tensor in graph.initializer}
    restoring = []
    for node in graph.node:
        if node.op_type not in OUTPUT_AXES or node.input[1] not in constants:
            continue
        name = node.input[1]
        weights = numpy_helper.to_array(constants[name])
        if weights.size < MIN_VALUES or max(weights.shape[2:], default=1) > MAX_KERNEL_SIDE:
            continue
        axis = OUTPUT_AXES[node.op_type]
        levels, scale = round_weights(weights, axis)
        stored = {"q": levels, "scale": scale, "zero": np.zeros(scale.shape, np.int8)}
        tensors = [numpy_helper.from_array(each, f"{name}_{key}") for key, each in stored.items()]
        graph.initializer.remove(constants.pop(name))
        graph.initializer.extend(tensors)
        inputs = [tensor.name for tensor in tensors]
        restoring.append(helper.make_node("DequantizeLinear", inputs, [name], axis=axis))
    nodes = [*restoring, *graph.node]
    rewritten = helper.make_graph(nodes, graph.name, graph.input, graph.output, graph.initializer)
    return helper.make_model(
        rewritten, opset_imports=model.opset_import, ir_version=model.ir_version
    )


def write_skeleton(model_file: Path, out: Path) -> None:
    """An INT8 model file, less every matrix that can be made again from the published backbone."""
    model = onnx.load(model_file)
    published = backbone_of(model)
    names_by_content = {matrix_bytes(published, names): names for names in _matrices(published)}
    for tensor in model.graph.initializer:
        if names := names_by_content.get(tensor.raw_data):
            tensor.ClearField("raw_data")
            tensor.doc_string = " ".join(names)
    out.write_bytes(model.SerializeToString())


def _matrices(published: Path) -> list[list[str]]:
    """The published names of each of the graph's matrices. It joins query, key and value."""
    with safetensors.safe_open(published, "np") as file:
        names = list(file.keys())
    alone = [[name] for name in names if re.search(r"\.(dense|fc\d)\.weight$", name)]
    joined = [
        [name.replace("query", part) for part in ("query", "key", "value")]
        for name in names
        if name.endswith(".query.weight")
    ]
    return alone + joined
