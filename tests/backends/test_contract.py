"""One contract for every back end. ROBUSTSURG_GPU=1 runs the GPU ones for real, or fails."""

import os

import numpy as np
import pytest
import torch

from robustsurg_deploy import Segmenter
from robustsurg_deploy.backends.nvidia import torch_cuda
from robustsurg_deploy.backends.nvidia.frame_graph import frame_inputs
from robustsurg_deploy.backends.registry import BACKENDS
from robustsurg_deploy.export.frames import extreme_frames
from robustsurg_deploy.scope.inputs import fit_to_input
from robustsurg_deploy.video.phantom import Phantom

FRAMES = [Phantom(7, (120, 214)).draw(0)[0], Phantom(8, (120, 214)).draw(1)[0]]
FRAMES += [Phantom(7, (151, 170)).draw(2)[0], FRAMES[0][::-1, 20:]]
CASES = [
    (name, form)
    for name, entry in BACKENDS.items()
    for form in (["checkpoint"] if entry.takes_checkpoint else ["fp32", "fp16", "int8"])
]


@pytest.fixture(scope="module")
def expected(phantom_models):
    return list(map(Segmenter(phantom_models["checkpoint"], "torch"), FRAMES))


@pytest.mark.parametrize(("name", "form"), CASES)
def test_contract(name, form, phantom_models, expected, request):
    if BACKENDS[name].on_gpu and not os.environ.get("ROBUSTSURG_GPU"):
        if name == "torch-cuda":
            pytest.skip("needs a GPU; set ROBUSTSURG_GPU=1")
        request.getfixturevalue("gpu")
    segmenter = Segmenter(phantom_models[form], name)
    assert segmenter.backend.name == name
    results = [segmenter(frame) for frame in FRAMES]  # kept, so a reused buffer would show
    for result, reference in zip(results, expected, strict=True):
        assert (result.mask.shape, result.mask.dtype) == (reference.frame.shape[:2], np.uint8)
        assert (result.mask == reference.mask).mean() > 0.96
        error = np.linalg.norm(result.logits - reference.logits) / np.linalg.norm(reference.logits)
        assert error < (0.1 if form == "int8" else 0.02)
    assert np.array_equal(segmenter(FRAMES[0]).mask, results[0].mask)
    for frame in extreme_frames(segmenter.description.input_size).values():
        assert all(
            np.isfinite(o).all() for o in segmenter.engine.infer(frame[None]).by_name().values()
        )
    if name != "cuda":  # its profile is onnxruntime's own, on a real provider
        assert sum(segmenter.engine.profile(frame[None]).values()) > 0


def test_the_torch_gpu_resizing_equals_the_cpus(expected):
    result = expected[0]
    frame, *box = map(torch.tensor, frame_inputs(result.frame, result.box).values())
    picture = torch_cuda.cut_picture(frame, *box, (64, 96))[0].numpy()
    assert np.abs(picture - fit_to_input(result.box.crop(result.frame), (64, 96))).mean() < 0.5
    mask = torch_cuda.place_mask(torch.tensor(result.logits)[None], *box, result.mask.shape)
    assert (mask[0].numpy() == result.mask).mean() > 0.98
