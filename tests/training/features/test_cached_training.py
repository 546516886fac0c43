"""A head on a frozen backbone, from training to a model file. It fetches DINOv2-small once."""

from base64 import b64encode

import numpy as np
import onnx
import pytest
import safetensors.torch
import torch
from accelerate import Accelerator
from torch.utils.data import default_collate

from robustsurg_deploy import Segmenter
from robustsurg_deploy.backends.model_file import read_description
from robustsurg_deploy.description.views import ViewProbe
from robustsurg_deploy.export.model_file import export_model
from robustsurg_deploy.export.transformers import write_skeleton
from robustsurg_deploy.models.checkpoint import load_segmenter, save_checkpoint
from robustsurg_deploy.support.errors import InputError
from robustsurg_deploy.training.features import cache
from robustsurg_deploy.training.label_space import set_ids
from robustsurg_deploy.training.recipe import load_recipe
from robustsurg_deploy.training.segmentation import origins
from robustsurg_deploy.training.segmentation.task import SegmentationTask
from robustsurg_deploy.training.train import train
from robustsurg_deploy.video.phantom import Phantom
from robustsurg_deploy.weights.assembly import assembled
from tests.helpers.paths import ROOT
from tests.helpers.runs import history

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


def test_it_fine_tunes_and_keeps_its_probe_for_views(run, phantom_data, tmp_path, cli):
    short = "--set", "schedule={epochs: 1, steps_per_epoch: 2, batch_size: 2}"
    network, description = load_segmenter(run / "last.safetensors")
    width = network(torch.zeros(1, 3, 70, 98)).statistics().shape[1]
    hidden, output = (b64encode(bytes(4 * count)).decode() for count in (width + 1, 6))
    probe = ViewProbe(width=1, hidden=hidden, output=output)
    save_checkpoint(start := tmp_path / "start", network, description.changed(views=probe), True)
    options = "--data", phantom_data, "--out", tmp_path, "--set", "feature_cache.copies=0.2"
    cli("train", "finetune", "--model", start, *options, *short)
    assert read_description(tmp_path / "model.int8.onnx").views == probe
    assert not (tmp_path / "features").exists()
    frame = Phantom(9, (120, 214)).draw(0)[0]
    before, after = (
        Segmenter(model)(frame).mask for model in (start, tmp_path / "model.int8.onnx")
    )
    assert np.mean(before == after) > 0.9


def pupil_recipe(run, *overrides):
    settings = [
        f"teacher={run / 'last.safetensors'}",
        f"feature_cache.folder={run / 'features'}",
        "data.more_classes=[trocar]",
        "loss={features: 1, whitening_warmup_epochs: 0}",
        "schedule={epochs: 2, steps_per_epoch: 2, batch_size: 4}",
        "fit_familiarity=false",
    ]
    return load_recipe(ROOT / "training/phantom.yaml", [*settings, *overrides])


def test_a_teachers_answers_follow_each_pixel_through_augmentation(run, phantom_data, tmp_path):
    changes = "augmentation={rotation_degrees: 90, scale: [1, 2], mix_frames: 1}"
    task = SegmentationTask(
        pupil_recipe(run, changes), phantom_data, tmp_path, Accelerator(cpu=True)
    )
    torch.manual_seed(0)
    loaded = default_collate([task.frames[index] for index in range(0, 15, 2)])
    batch = task._feed.batch(loaded)
    taught = origins.values_at(batch.lessons.logits(), batch.origins).argmax(dim=3)
    is_real = batch.origins != origins.DRAWN
    assert (taught == set_ids(batch.labels))[is_real].float().mean() > 0.8
    assert (taught.flip(2) == set_ids(batch.labels))[is_real].float().mean() < 0.6


def test_a_pupil_resumes_with_its_adapter(run, phantom_data, tmp_path, monkeypatch):
    train(pupil_recipe(run), phantom_data, tmp_path / "whole")
    first = history(tmp_path / "whole")[0]
    assert float(first["distillation"]) > 0 and float(first["features"]) > 0

    def killed_after_one(task, epoch, start=SegmentationTask.start_epoch):
        if epoch:
            raise KeyboardInterrupt
        start(task, epoch)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(SegmentationTask, "start_epoch", killed_after_one)
        train(pupil_recipe(run), phantom_data, tmp_path / "killed")
    train(pupil_recipe(run), phantom_data, tmp_path / "killed")
    assert history(tmp_path / "killed") == history(tmp_path / "whole")


def test_features_without_such_a_teacher_are_refused(run, phantom_data, tmp_path):
    with pytest.raises(InputError, match="needs a frozen backbone"):
        train(pupil_recipe(run, "teacher=null"), phantom_data, tmp_path)
