"""Extend a model's graph so that a whole frame goes in as bytes and its mask comes out as bytes.

The picture's box is an input, not a shape, so one engine serves every box in a frame size.
"""

import math

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from robustsurg_deploy.backends.model_file import ModelFile, copy_of
from robustsurg_deploy.scope.geometry import Box
from robustsurg_deploy.support.arrays import Array, Image, Size

MAX_ARGMAX_ROWS = 720  # a taller frame's classes are found at a fraction of its size


def frame_inputs(frame: Image, box: Box) -> dict[str, Array]:
    """The frame, and the box as (x, y) in coordinates that run from -1 to 1 across the frame."""
    extent = np.array(frame.shape[1::-1], np.float32)
    centre = np.array([box.left + box.right, box.top + box.bottom], np.float32) / extent - 1
    return {
        "frame": np.ascontiguousarray(frame)[None],
        "scale": np.array(box.size[::-1], np.float32) / extent,
        "centre": centre,
    }


def grid_parts(size: Size) -> tuple[Array, Array]:
    """Two thin arrays whose sum is the 1xHxWx2 grid of pixel centres."""
    down, across = ((2 * np.arange(side) + 1) / side - 1 for side in size)
    rows, columns = down[None, :, None, None] * [0, 1], across[None, None, :, None] * [1, 0]
    return rows.astype(np.float32), columns.astype(np.float32)


def graph_for(model: ModelFile, inputs: dict[str, Array]) -> bytes:
    """The model with fixed shapes, for `image` or for the inputs of `frame_inputs`."""
    if "image" in inputs:
        graph = with_batch(model.proto, len(inputs["image"]))
    else:
        frame_size = inputs["frame"].shape[1:3]
        graph = with_whole_frame(model.proto, model.description.input_size, frame_size)
    return graph.SerializeToString(deterministic=True)


def with_batch(original: onnx.ModelProto, batch: int) -> onnx.ModelProto:
    model = copy_of(original)
    for value in *model.graph.input, *model.graph.output:
        value.type.tensor_type.shape.dim[0].dim_value = batch
    del model.graph.value_info[:]
    return model


def with_whole_frame(
    original: onnx.ModelProto, input_size: Size, frame_size: Size
) -> onnx.ModelProto:
    model = with_batch(original, 1)
    graph = model.graph
    nodes: list[onnx.NodeProto] = []

    def add(operator: str, *inputs: str | Array, output: str = "", **attributes: object) -> str:
        output = output or f"whole_frame_{len(nodes)}"
        names = [x if isinstance(x, str) else f"{output}_{n}" for n, x in enumerate(inputs)]
        for name, given in zip(names, inputs, strict=True):
            if not isinstance(given, str):
                graph.initializer.append(numpy_helper.from_array(given, name))
        nodes.append(helper.make_node(operator, names, [output], **attributes))  # type: ignore[arg-type]
        return output

    # Four bilinear samples a pixel, averaged, which is near to fit_to_input.
    doubled = add("Add", *grid_parts((2 * input_size[0], 2 * input_size[1])))
    in_frame = add("Add", add("Mul", doubled, "scale"), "centre")
    planes = add("Transpose", add("Cast", "frame", to=TensorProto.FLOAT), perm=[0, 3, 1, 2])
    samples = add("GridSample", planes, in_frame, padding_mode="border")
    picture = add("AveragePool", samples, kernel_shape=[2, 2], strides=[2, 2])
    add("Transpose", picture, perm=[0, 2, 3, 1], output="image")
    nodes += graph.node

    def over_box(size: Size) -> str:
        return add("Div", add("Sub", add("Add", *grid_parts(size)), "centre"), "scale")

    step = math.ceil(frame_size[0] / MAX_ARGMAX_ROWS)
    coarse = math.ceil(frame_size[0] / step), math.ceil(frame_size[1] / step)
    logits = add("GridSample", "logits", over_box(coarse), padding_mode="border")
    in_box = over_box(frame_size)
    # TensorRT makes a slow TopK of ArgMax, and converts to uint8 only from floats.
    is_best = add("Equal", logits, add("ReduceMax", logits, np.array([1], np.int64)))
    count = graph.output[0].type.tensor_type.shape.dim[1].dim_value
    ids = add(
        "Mul",
        add("Cast", is_best, to=TensorProto.FLOAT),
        np.arange(count, dtype=np.float32)[:, None, None],
    )
    classes = add("ReduceMax", ids, np.array([1], np.int64))
    if step > 1:
        classes = add(
            "Resize", classes, "", "", np.array([1, 1, *frame_size], np.int64), mode="nearest"
        )
    classes = add("Squeeze", classes, np.array([1], np.int64))
    reach = add("ReduceMax", add("Abs", in_box), np.array([3], np.int64), keepdims=0)
    inside = add("Cast", add("Less", reach, np.array(1, np.float32)), to=TensorProto.FLOAT)
    add("Cast", add("Mul", classes, inside), to=TensorProto.UINT8, output="mask")

    value = helper.make_tensor_value_info
    inputs = [value("frame", TensorProto.UINT8, (1, *frame_size, 3))]
    inputs += [value(name, TensorProto.FLOAT, (2,)) for name in ("scale", "centre")]
    outputs = [*graph.output, value("mask", TensorProto.UINT8, (1, *frame_size))]
    extended = helper.make_graph(nodes, graph.name, inputs, outputs, graph.initializer)
    return helper.make_model(
        extended, opset_imports=model.opset_import, ir_version=model.ir_version
    )
