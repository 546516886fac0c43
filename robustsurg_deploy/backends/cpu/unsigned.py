"""x86 multiplies unsigned by signed bytes, so CPU engines run faster on unsigned activations."""

from typing import TYPE_CHECKING

from robustsurg_deploy.backends.model_file import copy_of

if TYPE_CHECKING:
    from onnx import ModelProto

KEEP_SIGN = {"Concat", "Expand", "MaxPool", "Resize", "QuantizeLinear", "DequantizeLinear"}


def with_unsigned_activations(original: "ModelProto") -> bytes:
    """Store activations that cannot be negative as uint8, at the scale that the file gives.

    The file keeps them signed, as TensorRT requires. Only values that would have clipped change.
    """
    model = copy_of(original)
    constants = {tensor.name: tensor for tensor in model.graph.initializer}
    never_negative: set[str] = set()
    for node in model.graph.node:
        data = node.input if node.op_type == "Concat" else node.input[:1]
        if node.op_type == "Relu" or (node.op_type in KEEP_SIGN and never_negative >= set(data)):
            never_negative.add(node.output[0])
            if node.op_type == "QuantizeLinear":
                zero_point = constants[node.input[2]]
                zero_point.data_type = zero_point.UINT8
    return model.SerializeToString()
