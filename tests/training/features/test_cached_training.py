"""A head on a frozen backbone, from training to a model file. It fetches DINOv2-small once."""

import numpy as np
import onnx
import pytest
import safetensors.torch
import torch
from accelerate import Accelerator

from robustsurg_deploy import Segmenter
from robustsurg_deploy.backends.model_file import read_description
from robustsurg_deploy.export.model_file import export_model
from robustsurg_deploy.export.transformers import write_skeleton
from robustsurg_deploy.models.checkpoint import load_segmenter
from robustsurg_deploy.training.features import cache
from robustsurg_deploy.training.recipe import load_recipe
from robustsurg_deploy.training.segmentation.task import SegmentationTask
from robustsurg_deploy.training.train import train
from robustsurg_deploy.video.phantom import Phantom
from robustsurg_deploy.weights.assembly import assembled
from tests.helpers.paths import ROOT

FROZEN = [
    "model={backbone: frozen_dinov2_small, method: baseline, presence_gate: true}",
    "input_size=[70, 98]",
    "data.more_classes=[trocar]",
    "schedule={epochs: 1, steps_per_epoch: 40, batch_size: 4, optimizer: muon}",
    "schedule.learning_rate=0.005",
]


def recipe(*overrides):
    return load_recipe(ROOT / "training/phantom.yaml", [*FROZEN, *overrides])


@pytest.fixture(scope="module")
def run(phantom_data, tmp_path_factory):
    out = tmp_path_factory.mktemp("frozen")
    train(recipe(), phantom_data, out)
    return out


@pytest.fixture(scope="module")
def model_file(run):
    export_model(run / "last.safetensors", path := run / "model.int8.onnx", "int8")
    return path


def test_the_checkpoint_holds_the_head_alone(run):
    names = safetensors.torch.load_file(run / "last.safetensors")
    assert any(".neck." in name for name in names) and not any("blocks" in name for name in names)
    description = read_description(run / "last.safetensors")
    assert description.roles[-1] == "equipment" and description.familiarity


def test_the_model_file_needs_no_backbone_and_finds_an_unseen_phantom(model_file, monkeypatch):
    monkeypatch.setenv("ROBUSTSURG_BACKBONE", "nowhere")
    frame, mask = Phantom(9, (120, 214)).draw(0)
    segmenter = Segmenter(model_file)
    assert (segmenter(frame).mask == mask).mean() > 0.8
    assert segmenter(frame[..., ::-1].copy()).familiar is False


def test_another_run_reuses_the_cache_whose_tokens_are_the_backbones(
    run, phantom_data, tmp_path, monkeypatch
):
    monkeypatch.setattr(cache, "build_extractor", None)
    settings = recipe(f"feature_cache.folder={run / 'features'}", "seed=5")
    views = SegmentationTask(settings, phantom_data, tmp_path, Accelerator(cpu=True)).frames
    assert len(views) == 15 + 16 and views.weights.sum() == pytest.approx(1)

    batch = views.batch(torch.tensor([0, 20]), torch.device("cpu"))
    network = load_segmenter(run / "last.safetensors")[0]
    with torch.no_grad():
        tokens = network.encoder.backbone((batch.images - network.mean) / network.std)
    assert torch.cosine_similarity(tokens, batch.tokens, dim=1).mean() > 0.99


def test_a_skeleton_assembles_into_the_very_same_file(model_file, tmp_path):
    write_skeleton(model_file, skeleton := tmp_path / "small.skeleton.onnx")
    missing = [each for each in onnx.load(skeleton).graph.initializer if each.doc_string]
    assert len(missing) == 4 * 12 and skeleton.stat().st_size < model_file.stat().st_size / 4
    assert assembled(skeleton).read_bytes() == model_file.read_bytes()


def test_it_fine_tunes(run, phantom_data, tmp_path, cli):
    short = "--set", "schedule={epochs: 1, steps_per_epoch: 2, batch_size: 2}"
    start = run / "last.safetensors"
    cli("train", "finetune", "--model", start, "--data", phantom_data, "--out", tmp_path, *short)
    frame = Phantom(9, (120, 214)).draw(0)[0]
    before, after = (
        Segmenter(model)(frame).mask for model in (start, tmp_path / "model.int8.onnx")
    )
    assert np.mean(before == after) > 0.9
