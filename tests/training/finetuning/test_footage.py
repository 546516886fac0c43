"""`finetune --footage`. A small network stands in for the large one, and FP32 for INT8."""

import json
import shutil

import numpy as np
import pytest

from robustsurg_deploy import Segmenter
from robustsurg_deploy.backends.model_file import read_description
from robustsurg_deploy.data.datasets import open_dataset
from robustsurg_deploy.training.finetuning import delivery, footage, tuning
from robustsurg_deploy.video.phantom import Phantom
from tests.helpers.clips import write_clip

SHORT = "--set", "schedule={epochs: 1, steps_per_epoch: 2, batch_size: 2}"


@pytest.fixture
def quick(monkeypatch):
    """Checkpoints pass for model files, and there is no page. Other tests make both."""

    def export(folder, *_):
        return shutil.copy(folder / "last.safetensors", folder / "model.fp32.onnx")

    monkeypatch.setattr(delivery, "export", export)
    monkeypatch.setattr(tuning, "comparison_page", lambda *_: "")


def test_the_trial_meets_nothing_of_the_held_out_recording_and_a_stopped_run_goes_on(
    cli, phantom_data, phantom_run, start, tmp_path, monkeypatch, quick
):
    out, labelled, label = tmp_path / "run", [], footage.label_frames

    def watched(frames, teacher, *others):
        labelled.append(({frame.video for frame in frames}, teacher.model_path.parent))
        count = label(frames, teacher, *others)
        if len(labelled) == 2:
            raise KeyboardInterrupt
        return count

    monkeypatch.setattr(footage, "label_frames", watched)
    command = (
        *("train", "finetune", "--data", phantom_data, "--out", out, "--model", start, *SHORT),
        *("--footage", phantom_data / "images", "--teacher", phantom_run / "last.safetensors"),
        *("--set", "data.validation_videos=[phantom1]", "--set", "fit_familiarity=false"),
    )
    assert "Training on 30 images" in cli(*command, status=130).stderr
    assert labelled == [
        ({"phantom0", "phantom2", "phantom3"}, out / "large/trial"),
        ({"phantom0", "phantom1", "phantom2", "phantom3"}, out / "large"),
    ]
    taught, true = (open_dataset(root) for root in (out / "footage/all", phantom_data))
    assert taught.labels.names == true.labels.names
    truths = [true.read(sample) for sample in true.samples]
    for image, mask in map(taught.read, taught.samples[::7]):
        truth = min(truths, key=lambda each: np.abs(each[0].astype(int) - image).mean())[1]
        assert (mask == truth)[mask != 255].mean() > 0.8 and (mask != 255).mean() > 0.5

    ended = cli(*command)
    assert ended.stderr.count("Training on") == 1 and "Training on 40 images" in ended.stderr
    assert (out / "large/model.fp32.onnx").exists() and not (out / "footage").exists()
    assert footage.SET_NAME in read_description(out / "last.safetensors").training_data
    fewer = cli(*command, "--footage-frames", 7, status=1)
    assert "other labels, footage or settings" in fewer.stderr


def test_without_corrections_it_learns_from_the_teacher_as_it_is(cli, start, tmp_path, quick):
    (tmp_path / "videos").mkdir()
    for seed in 0, 1:
        frames = [Phantom(seed, (120, 214)).draw(time)[0] for time in range(8)]
        write_clip(tmp_path / f"videos/{seed}.mp4", frames)
    options = "--footage", tmp_path / "videos", "--footage-frames", 6, "--teacher", "lite"
    ended = cli("train", "finetune", *options, "--out", tmp_path / "run", "--model", start, *SHORT)
    assert "agreement with the teacher" in ended.stdout
    assert json.loads((tmp_path / "run/comparison.json").read_text())["frames"] == 3
    assert Segmenter(tmp_path / "run/last.safetensors").classes == Segmenter(start).classes


def test_a_folder_of_the_users_is_never_taken_for_a_working_one(cli, phantom_data, start, tmp_path):
    (tmp_path / "footage").mkdir()
    options = "--footage", phantom_data / "images", "--teacher", "lite", "--model", start
    assert (
        "would be deleted" in cli("train", "finetune", *options, "--out", tmp_path, status=1).stderr
    )


def test_footage_that_is_not_there_or_has_no_pupil_is_refused(refusal, tmp_path):
    command = "train", "finetune", "--out", tmp_path / "run"
    assert "give --data" in refusal(*command)
    assert "no images or videos" in refusal(*command, "--footage", tmp_path)
    assert "--teacher" in refusal(*command, "--footage", tmp_path, "--model", "large")
