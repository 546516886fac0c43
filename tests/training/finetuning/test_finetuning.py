"""`robustsurg-train finetune`, and the one split that training, scoring and export share."""

import csv
import json
import shutil
from dataclasses import replace

import PIL.Image
import pytest
import torch

from robustsurg_deploy import Segmenter
from robustsurg_deploy.backends.agreement import TOLERANCES
from robustsurg_deploy.backends.model_file import read_description
from robustsurg_deploy.data.datasets import open_dataset
from robustsurg_deploy.data.provenance import videos_seen
from robustsurg_deploy.data.splits import assign_splits, videos_by_split
from robustsurg_deploy.export import frames as export_frames
from robustsurg_deploy.models.checkpoint import load_checkpoint
from robustsurg_deploy.training.finetuning import delivery
from robustsurg_deploy.training.finetuning.run import Request
from robustsurg_deploy.video.phantom import Phantom, write_phantom_dataset
from tests.helpers.clips import write_clip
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


def tuning(data, out, start):
    return "train", "finetune", "--data", data, "--out", out, "--model", start, *SHORT


@pytest.fixture(scope="module")
def run(cli, data, start, tmp_path_factory):
    out = tmp_path_factory.mktemp("tuned")
    return out, cli(*tuning(data, out, start))


def test_the_new_model_keeps_the_starts_size_classes_outputs_and_licence(run, start):
    before, after = Segmenter(start), Segmenter(delivery.model_file_in(run[0]))
    assert after.classes == [*before.classes, "cyst"]
    for field in "input_size", "architecture", "licence", "naming":
        assert getattr(after.description, field) == getattr(before.description, field)
    assert after.description.classes[:-1] == before.description.classes
    frame = Phantom(9).draw(0)[0]
    assert (after(frame).mask == before(frame).mask).mean() > 0.8


def test_it_says_what_it_assumed_and_what_the_model_lacks(run):
    out, ended = run
    assert "'cyst' is taken for anatomy" in ended.stderr and "uncorrected" not in ended.stdout
    assert "cannot flag unfamiliar" in ended.stderr
    model = read_description(delivery.model_file_in(out))
    assert not model.classes[-1].validated  # three steps teach it nothing
    assert "scores too poorly on cyst" in ended.stdout


def test_it_says_when_there_is_too_little_data_and_shows_pictures(run):
    out, ended = run
    assert "too little data to tell: only 5 held-out frames" in ended.stdout
    scores = json.loads((out / "comparison.json").read_text())["iou"]
    assert scores["cyst"]["before"] is None and scores["tool"]["before"] > 20
    assert (out / "report.html").read_text().count("<img") == 15


def test_a_second_run_repeats_the_verdict_but_refuses_corrected_labels(
    run, cli, data, start, tmp_path
):
    out = shutil.copytree(run[0], tmp_path / "run")
    moved = shutil.copytree(data, tmp_path / "data")
    again = cli(*tuning(moved, out, start))
    assert "too little data" in again.stdout and "Training on" not in again.stderr
    shutil.copy(*sorted((moved / "masks").glob("*.png"))[:2])
    assert "holds a run on other labels" in cli(*tuning(moved, out, start), status=1).stderr
    assert (out / "last.safetensors").read_bytes() == (run[0] / "last.safetensors").read_bytes()


def test_a_model_that_int8_would_spoil_comes_in_fp32(run, cli, data, start, tmp_path, monkeypatch):
    out = shutil.copytree(run[0], tmp_path / "run", ignore=shutil.ignore_patterns("*.onnx"))
    monkeypatch.setitem(TOLERANCES, "int8", TOLERANCES["fp32"])
    ended = cli(*tuning(data, out, start))
    assert "the int8 model does not agree" in ended.stderr
    assert [path.name for path in out.glob("*.onnx")] == ["model.fp32.onnx"]
    assert ended.stdout.strip().endswith("model.fp32.onnx")


def test_a_run_of_the_earlier_layout_is_finished_where_it_lies(
    run, cli, data, start, tmp_path, monkeypatch
):
    out = shutil.copytree(run[0] / "trial", tmp_path / "run")
    monkeypatch.setattr(
        delivery, "export", lambda *_: shutil.copy(delivery.model_file_in(run[0]), out)
    )
    ended = cli(*tuning(data, out, start))
    assert "Resuming at step 3 of 3" in ended.stderr and (out / "report.html").exists()


def test_the_trial_holds_a_recording_out_and_the_final_model_trains_on_all(
    run, data, cli, tmp_path
):
    dataset = open_dataset(data)
    final = read_description(delivery.model_file_in(run[0]))
    assert videos_seen(dataset, final.seen) == (set(dataset.videos), set()) and not final.scores
    assert "phantom" not in final.model_dump_json()

    trial = shutil.copy(run[0] / "trial/last.safetensors", tmp_path)  # away from its split.json
    description = read_description(tmp_path / "last.safetensors")
    trained, held_out = videos_seen(dataset, description.seen)

    def scored(*options):
        ended = cli(
            "eval", "--model", trial, "--data", data, "--json", tmp_path / "s.json", *options
        )
        return json.loads((tmp_path / "s.json").read_text()), ended.stderr

    for options in (), ("--split", "val"):
        assert set(scored(*options)[0]["videos"]) == held_out
    scores, warnings = scored("--split", "all")
    assert set(scores["trained_on"]) == trained and "trained on 3 of the 4 videos" in warnings
    assert len(export_frames.real_frames(data, description, tmp_path / "none")) == 15


def test_one_recording_with_a_stapler_gives_a_model_that_names_and_tracks_it(cli, start, tmp_path):
    write_phantom_dataset(data := tmp_path / "data", videos=1, frames=6, size=(120, 214))
    (data / "classes.yaml").write_text("classes: {other: [0, 1, 2, 3, 4], grasper: 5, Stapler: 6}")
    assert "Stapler" in cli(*tuning(data, tmp_path / "run", start), "--check").stdout
    assert not (tmp_path / "run").exists()
    longer = "--set", "schedule={steps_per_epoch: 40, learning_rate: 0.002, warmup_steps: 3}"
    ended = cli(*tuning(data, tmp_path / "run", start), *longer)
    assert "'Stapler' is taken for an instrument" in ended.stderr
    assert "one recording leaves none to hold out" in ended.stdout

    phantom = Phantom(0, (120, 214))
    write_clip(video := tmp_path / "op.mp4", [phantom.draw(n / 25)[0] for n in range(40)])
    model, report = ended.stdout.splitlines()[-1], tmp_path / "report"
    assert model.endswith("model.int8.onnx")
    cli("segment", video, "--model", model, "--report", report, "--classes", "stapler")
    with (report / "tracks.csv").open() as file:
        assert [row["name"] for row in csv.DictReader(file)].count("Stapler") == 1
    assert "Stapler" in (report / "summary.json").read_text()


def test_a_role_for_no_class_is_refused(refusal, data, start, tmp_path):
    assert "no class 'saw'" in refusal(*tuning(data, tmp_path, start), "--instrument", "saw")


def test_without_its_backbone_the_large_model_is_not_tuned_unasked(monkeypatch, tmp_path):
    request = Request(out=tmp_path)
    monkeypatch.setenv("ROBUSTSURG_BACKBONE", str(tmp_path))
    assert request.teacher_to_tune() is None
    assert replace(request, teacher="large").teacher_to_tune() == "large"
    (tmp_path / "model.safetensors").touch()
    assert request.teacher_to_tune() == "large"
    assert replace(request, model="lite").teacher_to_tune() is None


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
