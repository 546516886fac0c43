"""What NVIDIA's and onnxruntime's own software makes of our graphs. None of it needs a GPU."""

from pathlib import Path

import onnx
import onnxruntime
import pytest

from robustsurg_deploy.backends.model_file import ModelFile
from robustsurg_deploy.backends.nvidia import onnxruntime_cuda
from robustsurg_deploy.backends.nvidia.gpu import fixed_graph
from robustsurg_deploy.backends.nvidia.tensorrt_plans import build_rtx_plan
from robustsurg_deploy.description.architecture import ClassificationArchitecture
from robustsurg_deploy.export.model_file import build_model_file, export_model
from robustsurg_deploy.weights import resolve_model
from tests.helpers.models import describe, randomised

pytest.importorskip("tensorrt_rtx", reason="needs the rtx extra")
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


def assert_builds(model):
    expected = {"image": ((1, *model.description.input_size, 3), "uint8")}
    for output in model.proto.graph.output:
        sides = [side.dim_value or 1 for side in output.type.tensor_type.shape.dim]
        expected[output.name] = tuple(sides), "float32"
    plan = build_rtx_plan(fixed_graph(model))
    assert plan.tensors == expected and len(plan.content) > 1e6


@pytest.mark.parametrize("precision", ["fp32", "fp16", "int8"])
def test_lite_builds(lite, precision):
    assert_builds(lite[precision])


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


def test_the_cuda_provider_has_a_kernel_for_every_optimised_node(lite, tmp_path):
    options = onnxruntime_cuda.session_options()
    # The level that runs before nodes are given to a provider.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(tmp_path / "optimised.onnx")
    onnxruntime.InferenceSession(fixed_graph(lite["int8"]), options)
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
