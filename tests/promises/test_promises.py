"""What a release's user docs show keeps working, and what it stored still opens."""

import json
import tarfile
from pathlib import Path

import numpy as np
import pytest
import yaml

from robustsurg_deploy import Segmenter, read_masks
from robustsurg_deploy.data.model_labels import ModelLabels
from robustsurg_deploy.training.recipe import load_recipe
from tests.promises import interface

RELEASES = Path(__file__).parent / "releases"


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


def test_every_name_and_attribute_is_there(offered):
    for name in offered["names"]:
        assert interface.find(name)
    examples = interface.examples()
    for kind, attributes in offered["attributes"].items():
        assert [name for name in attributes if not hasattr(examples[kind], name)] == [], kind


def test_every_function_takes_the_same_calls(offered):
    for name, before in offered["signatures"].items():
        now = interface.parameters(interface.find(name))
        positional = [each for each in before if each[1]]
        assert now[: len(positional)] == positional, name
        defaults_before = {parameter: default for parameter, _, default in before}
        defaults_now = {parameter: default for parameter, _, default in now}
        assert defaults_before.items() <= defaults_now.items(), name
        added = defaults_now.keys() - defaults_before.keys()
        assert all(defaults_now[parameter] != "required" for parameter in added), name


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


def test_a_video_of_masks_opens_whole(version, stored):
    if version == "0.1.0":
        pytest.skip("it wrote no videos of masks")
    (folder,) = Path("outputs").glob("case-????????")
    from_video = list(read_masks("alone/masks.mkv"))
    assert [each.index for each in from_video] == [0, 1, 2, 3]
    assert [each.time for each in from_video] == pytest.approx([0, 0.04, 0.08, 0.12])
    for each, expected in zip(from_video, read_masks(folder), strict=True):
        assert each.classes == Segmenter("model.onnx").description.class_names
        assert each.mask.shape == (96, 128) and np.array_equal(each.mask, expected.mask)


def test_an_archive_of_labels_opens_whole(version, stored):
    if version == "0.1.0":
        pytest.skip("it wrote no archives of labels")
    labels = ModelLabels(Path("labels.zip"))
    assert labels.index.sets == (("fat",), ("liver", "fat"))
    assert (labels.index.terms, labels.index.kinds) == ("t", ("hook",))
    mask, parts = labels.read("set/frame.webp", (4, 4))
    assert np.array_equal(mask, np.eye(4)) and np.array_equal(parts, 17 * np.eye(4))
