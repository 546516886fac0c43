"""One contract for every back end. ROBUSTSURG_GPU=1 runs the GPU ones for real, or fails."""

import os

import numpy as np
import pytest

from robustsurg_deploy import Segmenter
from robustsurg_deploy.backends.registry import BACKENDS, load_backend
from robustsurg_deploy.backends.trial_frames import as_input, extreme_frames
from robustsurg_deploy.export.verification import verify
from robustsurg_deploy.models.checkpoint import load_checkpoint
from robustsurg_deploy.video.phantom import CLASSES, Phantom

FRAMES = [
    Phantom(7, (120, 214)).draw(0)[0],
    Phantom(8, (120, 214)).draw(1)[0],
    Phantom(7, (151, 170)).draw(2)[0],
    Phantom(7, (120, 214)).draw(0)[0][::-1, 20:],  # not contiguous
]
CASES = [
    (name, form)
    for name, entry in BACKENDS.items()
    for form in (["checkpoint"] if entry.takes_checkpoint else ["fp32", "fp16", "int8"])
]
SEGMENTER_OUTPUTS = {"logits", "statistics", "kinds", "heads", "offsets"}
# Percent, for each class of a full-size mask. Near ties count here, so FP32 is not quite 100.
MIN_MASK_IOU = {"fp32": 99.9, "fp16": 99, "int8": 90}


@pytest.fixture
def backend_name(name, request):
    """The name, once a stand-in is in place for any GPU that it needs."""
    if BACKENDS[name].on_gpu and not os.environ.get("ROBUSTSURG_GPU"):
        if name == "torch-cuda":
            pytest.skip("needs a GPU; set ROBUSTSURG_GPU=1")
        request.getfixturevalue("gpu")
    return name


@pytest.fixture(scope="module")
def expected(models_with_heads):
    reference = Segmenter(models_with_heads["checkpoint"], "torch")
    return [reference(frame) for frame in FRAMES]


def verified(backend, checkpoint):
    """Export's own comparison, which keeps every frame's outputs, so a reused buffer shows."""
    network, description = load_checkpoint(checkpoint)
    inputs = [as_input(frame, description) for frame in FRAMES]
    return verify(backend, network, inputs, extreme_frames(description.input_size))


def assert_each_class_overlaps(masks, expected_masks, least_iou):
    found = np.concatenate([mask.ravel() for mask in masks])
    wanted = np.concatenate([mask.ravel() for mask in expected_masks])
    for class_id in np.union1d(found, wanted):
        in_both = (found == class_id) & (wanted == class_id)
        in_either = (found == class_id) | (wanted == class_id)
        assert 100 * in_both.sum() / in_either.sum() >= least_iou, CLASSES[class_id]


@pytest.mark.parametrize(("name", "form"), CASES)
def test_a_segmenters_outputs_and_masks(backend_name, form, models_with_heads, expected):
    segmenter = Segmenter(models_with_heads[form], backend_name)
    assert segmenter.backend.name == backend_name
    agreement = verified(segmenter.engine, models_with_heads["checkpoint"])
    assert set(agreement.output_errors) == SEGMENTER_OUTPUTS
    assert set(agreement.classes) == set(CLASSES)

    masks = [segmenter(frame).mask for frame in FRAMES]
    assert [mask.shape for mask in masks] == [frame.shape[:2] for frame in FRAMES]
    assert all(mask.dtype == np.uint8 for mask in masks)
    least_iou = MIN_MASK_IOU[segmenter.description.precision]
    assert_each_class_overlaps(masks, [result.mask for result in expected], least_iou)
    assert np.array_equal(segmenter(FRAMES[0]).mask, masks[0])


@pytest.mark.parametrize("name", BACKENDS)
def test_a_classifiers_outputs(backend_name, classifier_models):
    form = "checkpoint" if BACKENDS[backend_name].takes_checkpoint else "fp32"
    backend = load_backend(classifier_models[form], backend_name)
    agreement = verified(backend, classifier_models["checkpoint"])
    assert set(agreement.output_errors) == {"logits", "maps"}


# The profile of `cuda` is onnxruntime's own, on a real provider.
@pytest.mark.parametrize("name", [name for name in BACKENDS if name != "cuda"])
def test_a_profile_gives_time_by_operator(backend_name, models_with_heads):
    form = "checkpoint" if BACKENDS[backend_name].takes_checkpoint else "fp32"
    backend = load_backend(models_with_heads[form], backend_name)
    image = as_input(FRAMES[0], backend.description)
    assert sum(backend.profile(image[None]).values()) > 0
