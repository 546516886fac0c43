import pytest

from robustsurg_deploy.data.datasets import open_dataset
from robustsurg_deploy.data.splits import assign_splits
from robustsurg_deploy.support.documents import read_yaml
from robustsurg_deploy.support.errors import InputError
from robustsurg_deploy.training.recipe import load_recipe
from tests.helpers.paths import ROOT

RECIPES = sorted((ROOT / "training").rglob("*.yaml"))


@pytest.mark.parametrize("path", RECIPES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_every_shipped_recipe_loads_under_its_own_name(path):
    assert load_recipe(path).name == read_yaml(path).get("name", path.stem)


def test_settings_merge_from_base_to_override(tmp_path):
    (tmp_path / "base.yaml").write_text("schedule: {epochs: 7, batch_size: 4, learning_rate: 1e-3}")
    text = "extends: base.yaml\r\nschedule: {epochs: 9}\r\n"
    (tmp_path / "mine.yaml").write_text(text, "utf-8-sig")
    schedule = load_recipe(tmp_path / "mine.yaml", ["schedule.batch_size=6"]).schedule
    assert (schedule.epochs, schedule.batch_size, schedule.learning_rate) == (9, 6, 0.001)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("schedule: {epocs: 3}", "unknown key 'schedule.epocs'"),
        ("model: {backbone: vgg}", "model.backbone: .*'resnet50'"),
        ("seed: 1\nseed: 2", "'seed' is given twice"),
        ("extends: base.yaml", "extends itself"),
        ("- a list", "key: value"),
    ],
)
def test_a_fault_names_its_key_and_its_own_file(tmp_path, text, cause):
    (tmp_path / "base.yaml").write_text(text)
    (tmp_path / "mine.yaml").write_text("extends: base.yaml")
    with pytest.raises(InputError, match=rf"base\.yaml: .*{cause}"):
        load_recipe(tmp_path / "mine.yaml")


def videos_in(dataset, split):
    return {sample.video for sample in dataset.samples if sample.split == split}


def test_splits_are_by_video_unless_the_leaky_one_is_asked_for(phantom_data):
    dataset = open_dataset(phantom_data)
    by_video = assign_splits(dataset)
    assert (len(videos_in(by_video, "train")), len(videos_in(by_video, "val"))) == (3, 1)
    named = assign_splits(dataset, videos=["phantom2"])
    assert videos_in(named, "val") == {"phantom2"}
    by_frame = assign_splits(dataset, by_frame=True)
    assert [len(by_frame.subset(s).samples) for s in ("train", "val", "test")] == [16, 2, 2]
    with pytest.raises(InputError, match="no video is left"):
        assign_splits(dataset.subset(videos=["phantom0"]))
