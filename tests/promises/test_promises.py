"""Programs written for a release keep working, and what it stored still opens."""

import csv
import hashlib
import json
import os
import shutil
import tarfile
from pathlib import Path

import numpy as np
import pytest
import yaml

from robustsurg_deploy import Segmenter, read_masks
from robustsurg_deploy.training.recipe import load_recipe
from tests.promises import interface

RELEASES = Path(__file__).parent / "releases"
RECORDED_IN = "/tmp/release"


@pytest.fixture(scope="module", params=sorted(path.stem for path in RELEASES.glob("*.yaml")))
def version(request):
    return request.param


@pytest.fixture(scope="module")
def offered(version):
    return yaml.safe_load((RELEASES / f"{version}.yaml").read_bytes())


@pytest.fixture(scope="module")
def unpacked(version, tmp_path_factory):
    with tarfile.open(RELEASES / f"{version}.tar.xz") as archive:
        archive.extractall(folder := tmp_path_factory.mktemp("release"), filter="data")
    return folder


@pytest.fixture
def stored(unpacked, monkeypatch):
    monkeypatch.chdir(unpacked)
    return unpacked


def test_every_name_is_there_and_takes_the_same_calls(offered):
    now = interface.signatures()
    for name, before in offered["signatures"].items():
        assert name in now
        if before is not None:
            positional = [each for each in before if each[1]]
            assert now[name][: len(positional)] == positional, name
            assert all(each in now[name] for each in before), name
            assert all(each in before or each[2] != "required" for each in now[name]), name


def test_every_program_flag_and_route_is_there(offered):
    assert set(offered["programs"]) <= set(interface.programs())
    assert set(offered["routes"]) <= set(interface.routes())
    now = interface.flags()
    for command, before in offered["flags"].items():
        assert before.keys() <= now[command].keys()
        for flag, default in now[command].items():
            assert before.get(flag) in ("required", default) or (
                flag not in before and default != "required"
            )


@pytest.mark.parametrize("name", ["model.onnx", "model.safetensors"])
def test_models_give_the_same_answers(stored, name):
    expected, segmenter = np.load("expected.npz"), Segmenter(name, framing=False)
    result = segmenter(expected["picture"])
    assert np.abs(result.logits - expected["logits"]).max() < 1e-3 * np.ptp(expected["logits"])
    assert result.familiar is not None
    assert segmenter.description.roles[-3:] == ("anatomy", "instrument", "instrument")


def test_a_run_resumes(stored, cli):
    assert (
        "Resuming at step 1 of 2"
        in cli("train", "recipe.yaml", "--data", "data", "--out", "run").stderr
    )
    assert len(Path("run/history.csv").read_text().splitlines()) == 3


def test_every_recipe_loads(stored):
    recipes = list(Path("recipes").rglob("*.yaml"))
    assert len(recipes) > 30 and all(load_recipe(path).name for path in recipes)


def test_masks_are_read_and_reports_keep_their_fields(stored, cli):
    (earlier,) = Path("outputs").glob("case-????????")
    assert [each.index for each in read_masks(earlier)] == [0, 1, 2, 3]
    cli("segment", "archive/case.mp4", "--model", "model.onnx", "--report", "again")
    cli("eval", "--model", "model.onnx", "--data", "data", "--json", "again/scores.json")

    def keys(value):
        pairs = value.items() if isinstance(value, dict) else ()
        return {(key, *rest) for key, inner in pairs for rest in {(), *keys(inner)}}

    for before in earlier / "summary.json", Path("scores.json"):
        assert keys(json.loads(before.read_bytes())) <= keys(
            json.loads(Path("again", before.name).read_bytes())
        )
    headers = [
        (each / "frames.csv").read_text().splitlines()[0] for each in (earlier, Path("again"))
    ]
    assert headers[1].startswith(headers[0])


def test_a_finished_archive_stays_finished(stored, cli, tmp_path):
    # Outputs are tagged by their recording's path, so moving the archive means renaming them.
    old, new = (
        hashlib.sha256(os.fsencode(f"{root}/archive/case.mp4")).hexdigest()[:8]
        for root in (RECORDED_IN, stored)
    )
    out = shutil.copytree("outputs", tmp_path / "outputs")
    for path in list(out.rglob(f"case-{old}*")):
        path = path.rename(path.with_name(path.name.replace(old, new)))
        if path.suffix == ".json":
            path.write_text(path.read_text().replace(old, new).replace(RECORDED_IN, str(tmp_path)))
    columns = (out / "summary.csv").read_text().splitlines()[0].split(",")
    outputs = "-o", out, "--masks", out, "--report", out
    cli("segment", "archive", "--model", "model.onnx", "--opacity", "0.5", *outputs)
    (row,) = csv.DictReader((out / "summary.csv").read_text().splitlines())
    assert (row["status"], row["frames"], list(row)[: len(columns)]) == ("skipped", "4", columns)
