import json
import subprocess
import sys

import pytest

from robustsurg_deploy.bench.timing import interleave, percentiles
from tests.helpers.clips import numbered, write_clip


def test_percentiles_are_in_milliseconds():
    assert percentiles([n / 1000 for n in range(101)]) == {
        "p50": 50,
        "p95": 95,
        "p99": 99,
        "max": 100,
    }


def test_contenders_take_turns_and_warm_up_is_not_counted():
    calls = []
    contenders = {name: lambda index, name=name: calls.append((name, index)) for name in "ab"}
    times = interleave(contenders, 15)
    assert (
        "".join(name for name, index in calls if index >= 0) == "a" * 10 + "b" * 10 + "aaaaabbbbb"
    )
    assert calls[0] == ("a", -1) and [len(each) for each in times.values()] == [15, 15]


def test_a_comparison_names_what_ran_and_its_agreement(cli, phantom_models, tmp_path):
    video = write_clip(tmp_path / "a.mp4", numbered(4))
    arguments = ["--model", phantom_models["checkpoint"], "--backend", "openvino,torch"]
    arguments += ["--precision", "int8", "--size", "48x64", "--video", video, "--frames", 5]
    outputs = ["--json", tmp_path / "b.json", "--plot", tmp_path / "b.png", "--profile"]
    assert "48x64 openvino int8" in cli("bench", *arguments, *outputs).stdout
    report = json.loads((tmp_path / "b.json").read_text())
    ours, plain = report["results"]
    assert (plain["backend"]["name"], plain["backend"]["precision"]) == ("torch", "fp32")
    assert 50 < ours["agreement"] < plain["agreement"] == 100
    assert ours["gmac"] == pytest.approx(plain["gmac"], abs=1e-3) and ours["parameters"] > 1e6
    assert list(ours["stages"]) == ["prepare", "infer", "mask"] and len(ours["samples_ms"]) == 5
    assert list(report["video_stages"]) == ["decode", "draw", "encode"]
    assert ours["paced"] and "Convolution" in ours["profile"]
    assert ours["peak_memory_mb"] < plain["peak_memory_mb"]
    assert (tmp_path / "b.png").stat().st_size > 5000


@pytest.mark.parametrize(("budget", "status", "over"), [(1e-6, 3, 100), (1e8, 0, 0)])
def test_the_budget_sets_the_exit_status_without_pyav_or_torch(tmp_path, budget, status, over):
    program = (
        "import sys; sys.modules.update(av=None, torch=None); import robustsurg_deploy.__main__"
    )
    arguments = [
        "bench",
        "--frames",
        "2",
        "--budget-ms",
        str(budget),
        "--json",
        tmp_path / "b.json",
    ]
    assert subprocess.run([sys.executable, "-c", program, *arguments]).returncode == status
    (result,) = json.loads((tmp_path / "b.json").read_text())["results"]
    assert result["frame_to_mask"]["over_budget_percent"] == over


def test_the_papers_network_is_timed_untrained_and_says_so(cli):
    arguments = "--model", "paper", "--size", "64x96", "--backend", "torch", "--frames", 1
    assert "no trained weights" in cli("bench", *arguments, "--pace", 0).stdout


def test_another_precision_needs_the_checkpoint(refusal, phantom_models):
    assert "checkpoint" in refusal(
        "bench", "--model", phantom_models["fp32"], "--precision", "int8"
    )
