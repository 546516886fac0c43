import json
import shutil
import subprocess
import sys

import numpy as np
import PIL.Image
import pytest
import torch

from robustsurg_deploy import Segmenter
from robustsurg_deploy.export.model_file import export_model
from robustsurg_deploy.models.checkpoint import load_checkpoint
from robustsurg_deploy.training.recipe import load_recipe
from robustsurg_deploy.training.train import train
from tests.helpers.fake_gpu import tensorrt_faults
from tests.helpers.feeds import free_port
from tests.helpers.paths import ROOT
from tests.helpers.runs import history

TINY = ["weights=null", "input_size=[64, 96]", "loss.whitening_warmup_epochs=0"]
TINY += ["loss.whitening_frames=2", "schedule={epochs: 1, steps_per_epoch: 12, batch_size: 2}"]
DIFE_LOSSES = {"robustnet": {"whitening"}, "snr": {"causality"}}
DIFE_LOSSES["robustsurg"] = {"whitening", "causality"}


@pytest.mark.parametrize(
    ("method", "backbone", "precision"),
    [
        ("baseline", "lite", "fp32"),
        ("ibn", "lite", "fp16"),
        ("robustnet", "lite", "fp32"),
        ("snr", "lite", "fp32"),
        ("robustsurg", "resnet50", "fp16"),
        ("robustsurg", "mobilenet_v2", "fp32"),
        ("robustsurg", "shufflenet_v2", "fp32"),
    ],
)
def test_every_method_and_backbone_trains_exports_and_streams(
    method, backbone, precision, phantom_data, tmp_path
):
    recipe = load_recipe(
        ROOT / f"training/paper/{method}.yaml",
        [*TINY, f"model.backbone={backbone}", f"fit_familiarity={backbone == 'lite'}"],
    )
    checkpoint = train(recipe, phantom_data, tmp_path)
    columns = set(history(tmp_path)[0])
    assert columns & {"whitening", "causality"} == DIFE_LOSSES.get(method, set())
    export_model(checkpoint, tmp_path / "model.onnx", precision)
    assert not list(tensorrt_faults((tmp_path / "model.onnx").read_bytes()))
    results = list(Segmenter(tmp_path / "model.onnx").stream(phantom_data / "images", end=0.1))
    assert [result.mask.shape for result in results] == [(120, 214)] * 3
    shutil.rmtree(tmp_path)  # ResNet-50's run is a gigabyte


def test_the_check_lists_every_fault_and_the_balance(cli, phantom_data, tmp_path):
    for split in "train", "val":  # the same videos in both
        shutil.copytree(phantom_data, tmp_path / split)
    shutil.copy(phantom_data / "classes.yaml", tmp_path)
    (tmp_path / "train/masks/phantom0_0.png").unlink()
    PIL.Image.new("L", (9, 9)).save(tmp_path / "train/masks/phantom1_0.png")
    PIL.Image.new("L", (214, 120), 77).save(tmp_path / "val/masks/phantom2_0.png")
    command = "train", ROOT / "training/phantom.yaml", "--data"
    for extra in ["--check"], ["--out", tmp_path / "run"]:
        printed = cli(*command, tmp_path, *extra, status=1)
        for fault in "0_0.png: has no mask", "1_0.png: is 9x9", "value 77", "split: phantom0":
            assert fault in printed.stderr
    assert "gallbladder" in cli(*command, phantom_data, "--check").stdout


def test_fine_tuning_on_other_classes_starts_from_the_bundled_weights(cli, phantom_data, tmp_path):
    classes = {"classes": {"background": [0, 1, 3, 4], "clip": [5, 6], "liver": 2}}
    (tmp_path / "mine.yaml").write_text(json.dumps(classes))
    settings = [f"data.classes={tmp_path / 'mine.yaml'}", *TINY[1:], "schedule.steps_per_epoch=1"]
    options = [each for setting in settings for each in ("--set", setting)]
    cli(
        "train",
        ROOT / "training/finetune.yaml",
        "--data",
        phantom_data,
        "--out",
        tmp_path,
        *options,
    )
    (tuned, description), (lite, _) = map(load_checkpoint, [tmp_path / "best.safetensors", "lite"])
    assert description.class_names == ("background", "clip", "liver")
    assert "CholecSeg8k" in description.training_data[0]
    assert torch.allclose(
        tuned.head.classifier.weight[2], lite.head.classifier.weight[2], atol=1e-2
    )
    assert torch.allclose(next(tuned.parameters()), next(lite.parameters()), atol=1e-2)


RANK_PROGRAM = """
import os, sys, torch
from robustsurg_deploy.cli.train import main
from robustsurg_deploy.training.loop import Trainer

def run(trainer, run=Trainer.run):
    heights = []
    def note_height(module, inputs):
        heights.extend([inputs[0].shape[2]] if module.training else [])
    trainer.network.register_forward_pre_hook(note_height)
    run(trainer)
    kept = trainer.task.state_dict() | {"weights": trainer.network.head.classifier.weight.detach()}
    kept["heights"] = torch.tensor(heights)
    kept["own batches"] = trainer.network.head.top[1].running_mean
    torch.save(kept, f"rank{os.environ['RANK']}.pt")

Trainer.run = run
main()
"""


def test_two_processes_share_their_masks_weights_and_input_sizes(phantom_data, tmp_path):
    (tmp_path / "rank.py").write_text(RANK_PROGRAM)
    launch = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    launch += ["--master-addr=127.0.0.1", f"--master-port={free_port()}", "rank.py"]
    arguments = [ROOT / "training/phantom.yaml", "--data", phantom_data, "--out", "run"]
    arguments += ["--set", "schedule.steps_per_epoch=3"]
    arguments += ["--set", "augmentation={small_steps: 0.5, small_size: [32, 48]}"]
    ended = subprocess.run([*launch, *arguments], cwd=tmp_path, capture_output=True, text=True)
    assert ended.returncode == 0 and "2 x cpu" in ended.stderr, ended.stderr
    first, second = (torch.load(tmp_path / f"rank{rank}.pt") for rank in (0, 1))
    assert not torch.equal(first.pop("own batches"), second["own batches"])
    assert set(first["heights"].tolist()) == {32, 64}
    assert first["layer1"].any() and all(torch.equal(first[key], second[key]) for key in first)
    assert Segmenter(tmp_path / "run/best.safetensors")(np.zeros((9, 9, 3), "B")).familiar is False
