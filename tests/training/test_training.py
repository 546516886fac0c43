import json
import shutil
from functools import partial

import numpy as np
import pytest
import safetensors.torch
import torch
from accelerate import Accelerator

from robustsurg_deploy import Segmenter
from robustsurg_deploy.models.checkpoint import load_checkpoint
from robustsurg_deploy.support.errors import InputError
from robustsurg_deploy.training import loop
from robustsurg_deploy.training.optimisation import build_average, build_scheduler
from robustsurg_deploy.training.precision import autocast
from robustsurg_deploy.training.recipe import Schedule, load_recipe
from robustsurg_deploy.training.segmentation.task import SegmentationTask
from robustsurg_deploy.training.train import train
from robustsurg_deploy.video.phantom import Phantom
from tests.helpers.clips import write_clip
from tests.helpers.paths import ROOT
from tests.helpers.runs import history

SHORT = ["schedule.steps_per_epoch=2", "schedule.batch_size=2"]


def recipe(*overrides):
    return load_recipe(ROOT / "training" / "phantom.yaml", [*SHORT, *overrides])


def test_a_run_leaves_its_record_and_whitens_only_after_the_warm_up(phantom_run):
    assert {path.name for path in phantom_run.iterdir()} == {
        *("best.safetensors", "last.safetensors", "before_whitening.safetensors", "state.pt"),
        *("curves.png", "history.csv", "recipe.yaml", "split.json"),
    }
    first, second, _ = history(phantom_run)
    assert first["whitening"] == "" and float(second["whitening"]) > 0 < float(first["causality"])
    split = json.loads((phantom_run / "split.json").read_text())
    assert split["val"] and not set(split["val"]) & set(split["train"])
    assert load_recipe(phantom_run / "recipe.yaml") == load_recipe(ROOT / "training/phantom.yaml")


def test_train_export_stream_finds_an_unseen_phantom(phantom_models, tmp_path):
    frames, masks = zip(*(Phantom(9, (120, 214)).draw(n / 25) for n in range(4)), strict=True)
    results = Segmenter(phantom_models["int8"]).stream(write_clip(tmp_path / "a.mp4", frames))
    assert (np.array([result.mask for result in results]) == masks).mean() > 0.85


@pytest.mark.parametrize("optimizer", ["adamw", "muon"])
def test_a_run_killed_inside_an_epoch_resumes_to_the_same_weights(
    phantom_data, tmp_path, monkeypatch, optimizer
):
    settings = recipe("schedule.average_decay=0.5", f"schedule.optimizer={optimizer}")
    train(settings, phantom_data, tmp_path / "whole")
    real_losses, calls = SegmentationTask.losses, []

    def dying(task, network, loaded):
        calls.append(1)
        if len(calls) == 4:
            raise KeyboardInterrupt
        return real_losses(task, network, loaded)

    monkeypatch.setattr(loop, "SAVE_INTERVAL_S", 0)
    monkeypatch.setattr(SegmentationTask, "losses", dying)
    with pytest.raises(KeyboardInterrupt):
        train(settings, phantom_data, tmp_path / "killed")
    train(settings, phantom_data, tmp_path / "killed")
    assert len(calls) == 7  # six steps, and the one that died
    whole, resumed = (
        safetensors.torch.load_file(tmp_path / run / "last.safetensors")
        for run in ("whole", "killed")
    )
    assert all(torch.equal(whole[name], resumed[name]) for name in whole)
    with pytest.raises(InputError, match="other settings"):
        train(recipe("seed=1"), phantom_data, tmp_path / "killed")


def test_early_stopping_keeps_the_best_epoch(phantom_data, tmp_path, monkeypatch):
    scores = iter([10.0, 30.0, 20.0, 25.0, 99.0])
    monkeypatch.setattr(SegmentationTask, "validate", lambda *_: {"validation_miou": next(scores)})
    best = train(recipe("schedule.epochs=9", "schedule.patience=2"), phantom_data, tmp_path)
    assert len(history(tmp_path)) == 4
    assert Segmenter(best, "torch").description.scores == {"validation_miou": 30}


@pytest.mark.parametrize(
    ("asked", "native", "expected"),
    [(True, True, torch.bfloat16), (True, False, torch.float32), (False, True, torch.float32)],
)
def test_a_cpu_computes_in_bfloat16_only_if_asked_and_able(asked, native, expected, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: native)
    with autocast(recipe(f"cpu_bfloat16={asked}"), Accelerator(cpu=True)):
        assert (torch.ones(2, 2) @ torch.ones(2, 2)).dtype == expected


def test_the_compiled_parts_are_whole_graphs_that_give_the_same_losses(
    phantom_data, tmp_path, monkeypatch
):
    # Tracing is what our code can break; generating C++ would take minutes.
    monkeypatch.setattr(torch, "compile", partial(torch.compile, backend="eager", fullgraph=True))
    settings = ["loss={dice: 1, instrument_dice: 1, whitening_warmup_epochs: 0}"]
    results = []
    for compiled in False, True:
        torch.manual_seed(0)
        chosen = recipe(*settings, f"compile={compiled}")
        task = SegmentationTask(chosen, phantom_data, tmp_path, Accelerator(cpu=True))
        task.start_epoch(0)
        results.append(
            task.losses(task.network.train(), torch.stack([task.frames[0], task.frames[5]]))
        )
    assert {"whitening", "causality", "instrument_dice"} <= set(results[1])
    torch.testing.assert_close(*results)


def test_distillation_with_every_augmentation(phantom_data, phantom_run, tmp_path):
    overrides = [
        f"teacher={phantom_run / 'best.safetensors'}",
        "input_size=[48, 64]",
        "weights=null",
    ]
    overrides += ["schedule.epochs=1", "loss.whitening_warmup_epochs=1", *SHORT]
    train(load_recipe(ROOT / "training/lite/base.yaml", overrides), phantom_data, tmp_path)
    assert float(history(tmp_path)[0]["distillation"]) > 0


def test_a_recipe_validates_a_class_that_no_held_out_frame_shows(phantom_data, tmp_path):
    data, out = shutil.copytree(phantom_data, tmp_path / "data"), tmp_path / "run"
    with (data / "classes.yaml").open("a") as classes:
        classes.write("  duct: 7\n  vein: 8\n")
    with pytest.raises(InputError, match="no class spleen"):
        train(recipe("validated=[spleen]"), data, out)
    train(recipe("validated=[duct]", "schedule.epochs=1", "fit_familiarity=false"), data, out)
    duct, vein = load_checkpoint(out / "last.safetensors")[1].classes[-2:]
    assert duct.validated and not vein.validated


def test_a_recipe_validates_a_class_kept_from_its_start(phantom_data, tmp_path):
    kept = "start_from=lite", "keep_classes=true", "validated=[blood]"
    train(recipe(*kept, "schedule.epochs=1", "fit_familiarity=false"), phantom_data, tmp_path)
    classes = load_checkpoint(tmp_path / "last.safetensors")[1].classes
    is_validated = {info.name: info.validated for info in classes}
    assert is_validated["blood"] and is_validated["cystic_duct"]
    assert not is_validated["hepatic_vein"]


def test_a_run_of_half_the_reach_is_the_first_half_of_a_longer_one():
    def rate(step, total, **settings):
        optimizer = torch.optim.SGD([torch.zeros(1)], lr=1)
        build_scheduler(optimizer, Schedule(**settings), total).step_update(step)
        return optimizer.param_groups[0]["lr"]

    assert rate(50, 100, decay_reach=0.5) == rate(50, 200) == pytest.approx(0.75**0.9)
    assert rate(99, 100, decay_reach=0) == pytest.approx(1)
    assert rate(5, 100, warmup_steps=10) == pytest.approx(0.5)


def test_the_average_forgets_quickly_at_first():
    average = build_average(torch.nn.Linear(1, 1), 0.9)
    decays = [average.get_decay(step) for step in (0, 1, 9, 1000)]
    assert decays == pytest.approx([0, 0.1, 0.5, 0.9])


def test_a_loss_that_diverges_inside_an_epoch_leaves_the_last_sound_state(
    phantom_data, tmp_path, monkeypatch
):
    real_losses, factors = SegmentationTask.losses, iter([1, float("nan"), 1])

    def spoilt(*arguments):
        factor = next(factors)
        return {name: factor * loss for name, loss in real_losses(*arguments).items()}

    monkeypatch.setattr(loop, "SAVE_INTERVAL_S", 0)
    monkeypatch.setattr(SegmentationTask, "losses", spoilt)
    with pytest.raises(InputError, match="diverged"):
        train(recipe("schedule.steps_per_epoch=3"), phantom_data, tmp_path)
    state = torch.load(tmp_path / "state.pt")
    assert state["position"]["step"] == 1
    assert all(tensor.isfinite().all() for tensor in state["network"].values())


def test_a_gradient_that_overflows_at_the_last_step_is_not_saved(
    phantom_data, tmp_path, monkeypatch
):
    def steep(task, network, loaded):
        return {"loss": (0 * next(network.parameters())).sum().sqrt()}

    monkeypatch.setattr(SegmentationTask, "losses", steep)
    with pytest.raises(InputError, match="diverged"):
        train(recipe("schedule.steps_per_epoch=1"), phantom_data, tmp_path)
    assert not (tmp_path / "state.pt").exists()


def test_a_run_resumes_on_moved_data_but_not_on_corrected_labels(phantom_data, tmp_path):
    settings, out = recipe("schedule.epochs=1", "fit_familiarity=false"), tmp_path / "run"
    train(settings, phantom_data, out)
    data = shutil.copytree(phantom_data, tmp_path / "moved")
    train(settings, data, out)
    weights = (out / "last.safetensors").read_bytes()
    shutil.copy(*sorted((data / "masks").rglob("*.png"))[:2])
    with pytest.raises(InputError, match="other labels"):
        train(settings, data, out)
    assert (out / "last.safetensors").read_bytes() == weights


@pytest.mark.parametrize("kept", [0, 1, 100, 30_000])
def test_a_state_that_is_cut_off_gets_one_line(phantom_data, tmp_path, kept):
    torch.save({"version": 1, "network": torch.ones(10_000)}, state := tmp_path / "state.pt")
    state.write_bytes(state.read_bytes()[:kept])
    with pytest.raises(InputError, match="damaged or cut off"):
        train(recipe(), phantom_data, tmp_path)


def test_a_backbone_rate_of_zero_trains_only_the_new_weights(phantom_data, phantom_run, tmp_path):
    start = phantom_run / "best.safetensors"
    settings = [f"start_from={start}", "schedule.backbone_rate_scale=0", "fit_familiarity=false"]
    tuned = train(recipe("schedule.epochs=1", *settings), phantom_data, tmp_path)
    before, after = map(safetensors.torch.load_file, (start, tuned))
    stem, classifier = "encoder.stages.stem.body.0.weight", "head.classifier.weight"
    assert torch.equal(before[stem], after[stem])
    assert not torch.equal(before[classifier], after[classifier])
    assert Segmenter(tuned, "torch")(np.zeros((48, 64, 3), np.uint8)).familiar is None
