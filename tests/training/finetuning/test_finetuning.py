"""`robustsurg-train finetune`, and the one split that training, scoring and export share."""

import json
import shutil

import numpy as np
import PIL.Image
import pytest
import torch

from robustsurg_deploy import Segmenter
from robustsurg_deploy.backends.model_file import read_description
from robustsurg_deploy.data.datasets import open_dataset
from robustsurg_deploy.data.splits import assign_splits, videos_by_split
from robustsurg_deploy.export import frames as export_frames
from robustsurg_deploy.export.agreement import TOLERANCES
from robustsurg_deploy.models.checkpoint import load_checkpoint, save_checkpoint
from robustsurg_deploy.training.finetuning.comparison import Comparison
from robustsurg_deploy.video.phantom import Phantom
from tests.helpers.paths import ROOT

CLASSES = "classes: {background: [0, 1, 2, 3], cyst: 4, tool: [5, 6], liver: 77}"
SHORT = (
    "--set",
    "schedule={epochs: 1, steps_per_epoch: 3, batch_size: 2}",
    "--set",
    "fit_familiarity=false",
)


@pytest.fixture(scope="module")
def data(phantom_data, tmp_path_factory):
    """Instruments as one class, a new class, and one that is listed but never used."""
    root = shutil.copytree(phantom_data, tmp_path_factory.mktemp("mine") / "data")
    (root / "classes.yaml").write_text(CLASSES)
    return root


@pytest.fixture(scope="module")
def start(tmp_path_factory):
    network, description = load_checkpoint("lite")
    path = tmp_path_factory.mktemp("start") / "small.safetensors"
    save_checkpoint(path, network, description.changed(input_size=(96, 128)))
    return path


@pytest.fixture(scope="module")
def run(cli, data, start, tmp_path_factory):
    out = tmp_path_factory.mktemp("tuned")
    return out, cli("train", "finetune", "--data", data, "--out", out, "--model", start, *SHORT)


def test_the_new_model_keeps_the_starts_size_classes_outputs_and_licence(run, start):
    before, after = Segmenter(start), Segmenter(run[0] / "model.int8.onnx")
    assert after.classes == [*before.classes, "cyst"] and after.backend.precision == "int8"
    for field in "input_size", "architecture", "licence":
        assert getattr(after.description, field) == getattr(before.description, field)
    assert after.description.classes[:13] == before.description.classes
    assert not after.description.classes[13].validated  # three steps teach it nothing
    frame = Phantom(9).draw(0)[0]
    assert (after(frame).mask == before(frame).mask).mean() > 0.8


def test_it_says_when_there_is_too_little_data_and_shows_pictures(run):
    out, ended = run
    assert "too little data to tell" in ended.stdout and "cannot flag unfamiliar" in ended.stderr
    scores = json.loads((out / "comparison.json").read_text())["iou"]
    assert scores["cyst"]["before"] is None and scores["tool"]["before"] > 20
    assert (out / "report.html").read_text().count("<img") == 15


def test_a_model_that_int8_would_spoil_comes_in_fp32(run, cli, data, start, tmp_path, monkeypatch):
    out = shutil.copytree(run[0], tmp_path / "run", ignore=shutil.ignore_patterns("*.onnx"))
    monkeypatch.setitem(TOLERANCES, "int8", TOLERANCES["fp32"])
    ended = cli("train", "finetune", "--data", data, "--out", out, "--model", start, *SHORT)
    assert "the int8 model does not agree" in ended.stderr
    assert [path.name for path in out.glob("*.onnx")] == ["model.fp32.onnx"]
    assert ended.stdout.strip().endswith("model.fp32.onnx")


@pytest.mark.parametrize(
    ("gain", "interval", "words"),
    [
        (9, [4, 12], "is better"),
        (3, [-1, 6], "too little data"),
        (0.4, [-1, 2], "no better"),
        (-5, [-8, -2], "no better"),
    ],
)
def test_verdicts(gain, interval, words):
    assert words in Comparison([], gain, interval, np.zeros(0), 20, 2, False).verdict


def test_scoring_and_calibration_follow_the_split_of_training(run, data, cli, tmp_path):
    split = json.loads((run[0] / "split.json").read_text())
    model = shutil.copy(run[0] / "model.int8.onnx", tmp_path)  # away from its split.json

    def scored(*options):
        ended = cli(
            "eval", "--model", model, "--data", data, "--json", tmp_path / "s.json", *options
        )
        return json.loads((tmp_path / "s.json").read_text()), ended.stderr

    for options in (), ("--split", "val"):
        assert list(scored(*options)[0]["videos"]) == split["val"]
    scores, warnings = scored("--split", "all")
    assert scores["trained_on"] == split["train"] and "trained on 3 of the 4 videos" in warnings
    description = read_description(tmp_path / "model.int8.onnx")
    assert len(export_frames.real_frames(data, description, tmp_path / "none")) == 15
    assert "phantom" not in description.model_dump_json()


def test_a_file_at_another_size_holds_nothing_measured_at_the_first(cli, start, tmp_path):
    ended = cli("export", "--ckpt", start, "--size", "64x96", "-o", tmp_path / "m.onnx")
    description = read_description(tmp_path / "m.onnx")
    assert not (description.scores or description.familiarity) and "its own size" in ended.stderr


def test_a_plain_recipe_warm_starts_by_role_and_a_frozen_backbone_stays_frozen(
    cli, data, start, tmp_path
):
    settings = (
        "input_size=[64, 96]",
        "schedule={backbone_rate_scale: 0, learning_rate: 1.0e-9}",
        "licence=not stated",
    )
    changes = [word for each in settings for word in ("--set", each)]
    cli(
        "train",
        ROOT / "training/finetune.yaml",
        "--data",
        data,
        "--out",
        tmp_path,
        "--model",
        start,
        *SHORT,
        *changes,
    )
    (old, began), (new, description) = (
        load_checkpoint(start),
        load_checkpoint(tmp_path / "last.safetensors"),
    )
    rows = old.head.classifier.weight[began.class_ids("instrument")].mean(dim=0)
    assert torch.allclose(
        new.head.classifier.weight[description.class_names.index("tool")], rows, atol=1e-4
    )
    for name, tensor in old.encoder.state_dict().items():
        assert torch.allclose(new.encoder.state_dict()[name].float(), tensor.float(), atol=1e-5), (
            name
        )
    assert description.licence == began.licence


def test_videos_that_the_data_holds_out_never_train(tmp_path):
    for video in "01", "09", "17":
        (folder := tmp_path / f"video{video}").mkdir()
        for name in "frame_1_endo.png", "frame_1_endo_watershed_mask.png":
            PIL.Image.new("L", (4, 4)).save(folder / name)
    split = videos_by_split(assign_splits(open_dataset(tmp_path), ["9"]))
    assert split == {"train": ["video01"], "val": ["video09"], "test": ["video17"]}
