"""Verification must refuse a graph that is spoilt in any one way."""

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from robustsurg_deploy.backends.comparison import VerificationError
from robustsurg_deploy.backends.model_file import ModelFile, describe_model
from robustsurg_deploy.backends.registry import load_backend
from robustsurg_deploy.backends.trial_frames import as_input, drawn_frames, extreme_frames
from robustsurg_deploy.data.datasets import open_dataset
from robustsurg_deploy.export.verification import verify
from robustsurg_deploy.models.checkpoint import load_checkpoint
from robustsurg_deploy.support.pictures import read_image
from robustsurg_deploy.video.phantom import CLASSES

OUTPUTS = ["logits", "statistics", "kinds", "heads", "offsets"]


def scaled(graph, source, target, factor):
    graph.initializer.append(numpy_helper.from_array(np.float32(factor), "factor"))
    graph.node.append(helper.make_node("Mul", [source, "factor"], [target]))


def kept_below_the_best(graph, source, target, class_id):
    """The class never wins, and loses by as little as can be."""
    is_class = np.arange(len(CLASSES)).reshape(1, -1, 1, 1) == class_id
    constants = {
        "exclusion": np.where(is_class, -1e4, 0).astype(np.float32),
        "headroom": np.where(is_class, -0.01, 1e4).astype(np.float32),
        "class_axis": np.array([1]),
    }
    for name, values in constants.items():
        graph.initializer.append(numpy_helper.from_array(values, name))
    graph.node.append(helper.make_node("Add", [source, "exclusion"], ["others"]))
    graph.node.append(helper.make_node("ReduceMax", ["others", "class_axis"], ["best_other"]))
    graph.node.append(helper.make_node("Add", ["best_other", "headroom"], ["ceiling"]))
    graph.node.append(helper.make_node("Min", [source, "ceiling"], [target]))


def verified(backend, checkpoint):
    network, description = load_checkpoint(checkpoint)
    extremes = extreme_frames(description.input_size)
    return verify(backend, network, drawn_frames(description), extremes)


@pytest.fixture
def error_for(tmp_path):
    """Passes one output of a model file through `spoil`, and gives verification's error."""

    def spoil_and_verify(models, precision, output, spoil, argument):
        model = onnx.load(models[precision])
        for node in model.graph.node:
            for names in node.input, node.output:
                names[:] = ["unspoilt" if name == output else name for name in names]
        spoil(model.graph, "unspoilt", output, argument)
        describe_model(model, ModelFile.read(models[precision]).description)
        onnx.save(model, tmp_path / "spoilt.onnx")
        backend = load_backend(tmp_path / "spoilt.onnx", "openvino")
        with pytest.raises(VerificationError) as raised:
            verified(backend, models["checkpoint"])
        return raised.value

    return spoil_and_verify


@pytest.mark.parametrize("output", OUTPUTS)
@pytest.mark.parametrize(("precision", "factor"), [("fp32", 1.002), ("fp16", 1.03), ("int8", 1.4)])
def test_one_spoilt_output_is_named(error_for, models_with_heads, precision, factor, output):
    message = str(error_for(models_with_heads, precision, output, scaled, factor))
    assert [name for name in OUTPUTS if f"output '{name}'" in message] == [output]
    assert "class '" not in message


def test_a_classifiers_spoilt_maps_are_named(error_for, classifier_models):
    assert "output 'maps'" in str(error_for(classifier_models, "fp32", "maps", scaled, 1.002))


def test_an_output_that_is_not_a_number_is_named(error_for, models_with_heads):
    error = error_for(models_with_heads, "int8", "offsets", scaled, np.nan)
    assert "'offsets' is not finite" in str(error)


@pytest.mark.parametrize("precision", ["fp32", "fp16", "int8"])
def test_a_lost_small_class_is_named(error_for, models_with_heads, precision):
    hook = CLASSES.index("hook")
    error = error_for(models_with_heads, precision, "logits", kept_below_the_best, hook)
    assert "class 'hook' overlaps by 0.00%" in str(error)
    assert error.agreement.classes["hook"].iou == 0
    assert error.agreement.percent > 96  # so a count of all pixels would hardly show it


def test_the_bundled_file_agrees_with_its_checkpoint_on_real_frames(real_data):
    """From the hospital that it was calibrated on. Elsewhere INT8 can differ by more."""
    network, description = load_checkpoint("lite")
    samples = open_dataset(real_data / "cholecseg8k").subset("val").samples[::7]
    frames = [as_input(read_image(sample.image), description) for sample in samples]
    backend = load_backend("lite", "openvino")
    agreement = verify(backend, network, frames, extreme_frames(description.input_size))
    assert list(agreement.output_errors) == OUTPUTS
    assert {"liver", "gallbladder", "grasper"} <= set(agreement.classes)
