"""A run that a release left with Muon's momentum and a moving average goes on from them."""

import tarfile
from pathlib import Path

import torch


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
