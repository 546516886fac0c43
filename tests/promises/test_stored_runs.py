"""Runs that a release left unfinished go on from where they stopped."""

import tarfile
from pathlib import Path

import torch

from robustsurg_deploy.description.architecture import SegmentationArchitecture
from robustsurg_deploy.models.checkpoint import load_checkpoint, save_checkpoint
from robustsurg_deploy.models.segmentation import SegmentationNetwork
from robustsurg_deploy.training.recipe import load_recipe
from robustsurg_deploy.training.train import train
from tests.helpers.paths import ROOT


def test_a_muon_run_resumes_with_its_momentum_and_masks(cli, tmp_path, monkeypatch):
    with tarfile.open(Path(__file__).parent / "releases/0.2.0.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)
    before = torch.load("muon_run/state.pt")
    ended = cli("train", "muon.yaml", "--data", "data", "--out", "muon_run")
    after = torch.load("muon_run/state.pt")

    assert "Resuming at step 1 of 2" in ended.stderr
    assert before["task"]
    torch.testing.assert_close(after["task"], before["task"])
    moments = after["optimizer"]["state"]
    assert moments.keys() == before["optimizer"]["state"].keys()
    assert {each["step"].item() for each in moments.values() if "exp_avg" in each} == {2}


def test_a_run_from_the_lite_without_a_trocar_keeps_its_class_ids(phantom_data, tmp_path):
    """Release 0.2.0's state for that network is too large to keep, so the test makes one."""
    lite = load_checkpoint("lite")[1]
    kinds = lite.architecture.kinds
    wide = SegmentationArchitecture(backbone="lite", presence_gate=True, kinds=kinds)
    earlier = lite.changed(classes=lite.classes[:13], architecture=wide, familiarity=())
    save_checkpoint(tmp_path / "earlier.safetensors", SegmentationNetwork(earlier), earlier)

    def recipe(start, epochs):
        settings = [f"start_from={start}", "keep_classes=true", "data.more_classes=[stapler]"]
        settings += ["loss={retention: 1, whitening: 0}", "fit_familiarity=false"]
        settings += [f"schedule={{epochs: {epochs}, steps_per_epoch: 1, batch_size: 2}}"]
        return load_recipe(ROOT / "training/phantom.yaml", settings)

    out = tmp_path / "run"
    train(recipe(tmp_path / "earlier.safetensors", 1), phantom_data, out)
    state = torch.load(out / "state.pt")
    del state["fingerprint"]
    state["recipe"] = recipe("lite", 2).model_dump(mode="json")
    torch.save(state, out / "state.pt")

    train(recipe("lite", 2), phantom_data, out)
    resumed = load_checkpoint(out / "last.safetensors")[1]
    assert torch.load(out / "state.pt")["position"]["step"] == 2
    assert resumed.class_names == (*earlier.class_names, "stapler")
    assert resumed.architecture == wide
