"""What NVIDIA's and onnxruntime's own software makes of our graphs. None of it needs a GPU."""

from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest

from robustsurg_deploy.backends.model_file import ModelFile
from robustsurg_deploy.backends.nvidia import onnxruntime_cuda
from robustsurg_deploy.backends.nvidia.frame_graph import frame_inputs, graph_for
from robustsurg_deploy.backends.nvidia.tensorrt_plans import build_rtx_plan
from robustsurg_deploy.description.architecture import ClassificationArchitecture
from robustsurg_deploy.export.model_file import build_model_file, export_model
from robustsurg_deploy.scope.geometry import Box
from robustsurg_deploy.weights import resolve_model
from tests.helpers.models import describe, randomised

pytest.importorskip("tensorrt_rtx", reason="needs the rtx extra")
FRAME = np.zeros((1080, 1920, 3), np.uint8)
# From onnxruntime's docs/OperatorKernels.md: what its CUDA provider takes as a first input.
FLOATS = {"FLOAT", "FLOAT16"}
CUDA_KERNELS = dict.fromkeys(
    """Abs Add AveragePool Clip Concat Conv Div Equal Expand Gemm Greater Less Log LogSoftmax Max
    Min Mul Neg QuantizeLinear ReduceL2 ReduceMax ReduceMean Relu Reshape Resize Sigmoid Slice
    Softplus Split Sqrt Squeeze Sub Transpose Unsqueeze""".split(),  # noqa: SIM905
    FLOATS,
) | {
    "Cast": FLOATS | {"UINT8", "BOOL"},
    "DequantizeLinear": {"INT8", "UINT8"},
    "GridSample": {"FLOAT"},
    "Where": {"BOOL"},
}


@pytest.fixture(scope="module")
def lite(cli, tmp_path_factory):
    folder = tmp_path_factory.mktemp("lite")
    export_model("lite", folder / "fp32.onnx")
    printed = cli(
        "export", "--ckpt", "lite", "--format", "tensorrt-rtx", "-o", folder / "fp16.onnx"
    ).stdout
    assert "TensorRT-RTX engine" in printed and (folder / "fp16.rtx.engine").stat().st_size > 5e6
    paths = {
        "fp32": folder / "fp32.onnx",
        "fp16": folder / "fp16.onnx",
        "int8": resolve_model("lite"),
    }
    return {precision: ModelFile.read(path) for precision, path in paths.items()}


def inputs_for(model, is_whole_frame):
    image = np.zeros((1, *model.description.input_size, 3), np.uint8)
    return frame_inputs(FRAME, Box.whole(FRAME)) if is_whole_frame else {"image": image}


def assert_builds(model, is_whole_frame=False):
    inputs = inputs_for(model, is_whole_frame)
    expected = {name: (array.shape, array.dtype.name) for name, array in inputs.items()}
    for output in model.proto.graph.output:
        sides = [side.dim_value or 1 for side in output.type.tensor_type.shape.dim]
        expected[output.name] = tuple(sides), "float32"
    expected |= {"mask": ((1, 1080, 1920), "uint8")} if is_whole_frame else {}
    plan = build_rtx_plan(graph_for(model, inputs))
    assert plan.tensors == expected and len(plan.content) > 1e6


@pytest.mark.parametrize("is_whole_frame", [False, True])
@pytest.mark.parametrize("precision", ["fp32", "fp16", "int8"])
def test_lite_builds(lite, precision, is_whole_frame):
    assert_builds(lite[precision], is_whole_frame)


@pytest.mark.parametrize(
    "description",
    [
        describe(backbone="resnet50"),
        describe(backbone="dinov2_small", method="baseline"),
        describe().changed(task="classification", architecture=ClassificationArchitecture()),
    ],
    ids=["paper", "teacher", "classifier"],
)
def test_other_networks_build(description):
    graph = build_model_file(randomised(description), description.changed(precision="fp16"))
    assert_builds(ModelFile(graph.SerializeToString(), Path("built.onnx")))


@pytest.mark.parametrize("is_whole_frame", [False, True])
def test_the_cuda_provider_has_a_kernel_for_every_optimised_node(lite, is_whole_frame, tmp_path):
    options = onnxruntime_cuda.session_options()
    # The level that runs before nodes are given to a provider.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(tmp_path / "optimised.onnx")
    onnxruntime.InferenceSession(
        graph_for(lite["int8"], inputs_for(lite["int8"], is_whole_frame)), options
    )
    graph = onnx.shape_inference.infer_shapes(onnx.load(tmp_path / "optimised.onnx")).graph
    types = {
        each.name: each.type.tensor_type.elem_type
        for each in (*graph.input, *graph.value_info, *graph.output)
    }
    types |= {each.name: each.data_type for each in graph.initializer}
    used = {
        (node.op_type, onnx.TensorProto.DataType.Name(types[node.input[0]])) for node in graph.node
    }
    assert {(op, kind) for op, kind in used if kind not in CUDA_KERNELS.get(op, ())} == set()
