import numpy as np
import onnx
import pytest
import torch

from robustsurg_deploy import Segmenter
from robustsurg_deploy.backends.comparison import VerificationError
from robustsurg_deploy.backends.cpu.unsigned import with_unsigned_activations
from robustsurg_deploy.export import model_file
from robustsurg_deploy.export.calibration import best_scale
from robustsurg_deploy.export.quantisation import quantise_weights
from robustsurg_deploy.models.checkpoint import load_checkpoint, save_checkpoint
from tests.helpers.paths import ROOT


def test_export_writes_one_self_describing_file_at_any_size(cli, phantom_models, tmp_path):
    out = tmp_path / "model.onnx"
    printed = cli("export", "--ckpt", phantom_models["checkpoint"], "-o", out, "--size", "75x131")
    assert "Agreement with the checkpoint: 100.00%" in printed.stdout
    assert list(tmp_path.iterdir()) == [out]
    description = Segmenter(out).description
    assert (description.input_size, description.class_names[2]) == ((75, 131), "liver")
    assert str(ROOT).encode() not in out.read_bytes() and b".py" not in out.read_bytes()[:30_000]
    assert "BatchNormalization" not in {node.op_type for node in onnx.load(out).graph.node}


def test_fp16_halves_the_file_and_keeps_statistics_in_fp32(phantom_models):
    assert phantom_models["fp16"].stat().st_size < 0.52 * phantom_models["fp32"].stat().st_size
    graph = onnx.shape_inference.infer_shapes(onnx.load(phantom_models["fp16"])).graph
    types = {value.name: value.type.tensor_type.elem_type for value in graph.value_info}

    def input_types(operator):
        return {types[node.input[0]] for node in graph.node if node.op_type == operator}

    assert input_types("Conv") == {onnx.TensorProto.FLOAT16}
    assert input_types("Sqrt") == input_types("Sigmoid") == {onnx.TensorProto.FLOAT}


def test_int8_is_symmetric_as_tensorrt_requires(phantom_models):
    graph = onnx.load(phantom_models["int8"]).graph
    constants = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
    zeros = [constants[n.input[2]] for n in graph.node if n.op_type.endswith("uantizeLinear")]
    assert len(zeros) > 40 and all(zero.dtype == np.int8 and not zero.any() for zero in zeros)


def test_only_activations_that_cannot_be_negative_become_unsigned(phantom_models):
    content = with_unsigned_activations(onnx.load(phantom_models["int8"]))
    graph = onnx.load_from_string(content).graph
    types = {tensor.name: tensor.data_type for tensor in graph.initializer}
    makers = {node.output[0]: node.op_type for node in graph.node}
    for node in graph.node:
        if node.op_type == "QuantizeLinear":
            is_unsigned = types[node.input[2]] == onnx.TensorProto.UINT8
            assert is_unsigned == (makers[node.input[0]] == "Relu")


@pytest.mark.parametrize("side", [1, 3, 7])
def test_rounding_keeps_each_kernels_response_to_flat_colour(side):
    weights = np.random.default_rng(0).normal(size=(16, 3, side, side)).astype(np.float32)
    rounded, scale = quantise_weights(weights)
    errors = rounded - weights / scale[:, None, None, None]
    assert np.abs(errors.sum(axis=(2, 3))).max() < 0.501
    assert np.abs(errors).max() < 1 and np.abs(rounded).max() == 63


def test_calibration_clips_a_lone_outlier_only():
    bulk = np.random.default_rng(0).uniform(0, 1, 400_000)
    assert best_scale(bulk, 127) * 127 == pytest.approx(1, abs=0.03)
    assert best_scale(np.append(bulk, 1.2), 7) * 7 < 1.05


def test_a_failed_export_leaves_no_file_and_keeps_the_old_one(
    phantom_models, tmp_path, monkeypatch
):
    real_build = model_file.build_model_file

    def faulty(network, *arguments):
        other = load_checkpoint(phantom_models["checkpoint"])[0]
        other.head.classifier.bias.data[1] += 2
        return real_build(other, *arguments)

    monkeypatch.setattr(model_file, "build_model_file", faulty)
    (tmp_path / "model.onnx").write_text("earlier")
    with pytest.raises(VerificationError, match="differ"):
        model_file.export_model(phantom_models["checkpoint"], tmp_path / "model.onnx")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_fp16_overflow_is_caught_although_the_cpu_would_hide_it(phantom_models, tmp_path):
    network, description = load_checkpoint(phantom_models["checkpoint"])
    with torch.no_grad():
        network.encoder.stages["stem"].body[0].weight *= 1e5  # the instance norm undoes it
    save_checkpoint(tmp_path / "loud.safetensors", network, description)
    with pytest.raises(VerificationError, match="overflows FP16"):
        model_file.export_model(tmp_path / "loud.safetensors", tmp_path / "loud.onnx", "fp16")


def test_a_small_variance_beside_a_huge_mean_survives_export(phantom_models, tmp_path):
    network, description = load_checkpoint(phantom_models["checkpoint"])
    with torch.no_grad():
        # A black frame now gives a huge mean, and a little variance from the padding.
        kernels = network.encoder.stages["stem"].body[0].weight
        kernels[..., kernels.shape[2] // 2, kernels.shape[3] // 2] += 50
    save_checkpoint(tmp_path / "flat.safetensors", network, description)
    agreement = model_file.export_model(tmp_path / "flat.safetensors", tmp_path / "flat.onnx")
    assert agreement.output_errors["statistics"] < 0.001


def test_bad_requests_get_one_line(refusal, phantom_models, tmp_path):
    checkpoint, out = phantom_models["checkpoint"], tmp_path / "model.onnx"
    assert "--calibrate" in refusal("export", "--ckpt", "lite", "-o", out, "--precision", "int8")
    assert "HEIGHTxWIDTH" in refusal(
        "export", "--ckpt", "lite", "-o", out, "--size", "9999x9999", status=2
    )
    assert "is a checkpoint" in refusal("export", "--ckpt", "lite", "-o", checkpoint, "--overwrite")
    assert "not a usable checkpoint" in refusal(
        "export", "--ckpt", phantom_models["fp32"], "-o", out
    )
    assert not out.exists()


def test_a_file_of_another_size_cannot_tell_the_view(segmenter):
    trained = segmenter.description
    assert model_file._as_exported(trained, "int8", trained.input_size).views
    assert model_file._as_exported(trained, "int8", (160, 224)).views is None
