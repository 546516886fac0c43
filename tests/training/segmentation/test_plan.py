import numpy as np
import pytest
import torch

from robustsurg_deploy.data.alignment import align
from robustsurg_deploy.data.labels import load_label_set
from robustsurg_deploy.data.samples import Dataset
from robustsurg_deploy.support.errors import InputError
from robustsurg_deploy.training.label_space import LabelSpace, set_ids
from robustsurg_deploy.training.recipe import Augmentation, load_recipe
from robustsurg_deploy.training.segmentation.batches import BatchAugmenter
from robustsurg_deploy.training.segmentation.plan import plan_run
from tests.helpers.paths import ROOT

CLASSES = (*load_label_set("cholecseg8k").names, "trocar")
TROCAR = 13


def plan(data, *overrides):
    return plan_run(load_recipe(ROOT / "training/phantom.yaml", overrides), data)


def test_more_classes_follow_the_datas_own(phantom_data):
    before = plan(phantom_data).description.classes
    *kept, added = plan(phantom_data, "data.more_classes=[trocar]").description.classes
    assert tuple(kept) == before and (added.name, added.role) == ("trocar", "equipment")


def test_frames_that_are_left_out_do_not_train(phantom_data):
    samples = plan(phantom_data).sources[0].samples
    pattern = "/".join(samples[0].image.parts[-2:])
    assert plan(phantom_data, f"data.leave_out=[{pattern}]").sources[0].samples == samples[1:]
    with pytest.raises(InputError, match="no training frame matches 'clip9/"):
        plan(phantom_data, "data.leave_out=[clip9/*]")


@pytest.mark.parametrize(
    ("name", "allowing"), [("cholecseg8k", []), ("endoscapes", []), ("robustmis", ["instrument"])]
)
def test_only_a_class_that_names_the_trocar_allows_it(name, allowing):
    labels, space = load_label_set(name), LabelSpace(CLASSES)
    table = space.table_for(Dataset(ROOT, labels, []))
    allows = [TROCAR in space.sets[table[index]] for index in range(len(labels.names))]
    assert np.array(labels.names)[allows].tolist() == allowing
    assert TROCAR not in space.sets[space.any_tissue] | space.sets[space.any_instrument]
    scored = align(labels, CLASSES)
    assert scored.names[scored.from_model[TROCAR]] == (allowing or labels.names)[0]


def test_a_drawn_port_is_a_trocar_and_some_steps_are_smaller():
    settings = Augmentation(scale=(1, 1), port_wall=1, small_size=(32, 48), small_steps=0.25)
    augment = BatchAugmenter(settings, LabelSpace(CLASSES), (48, 64), torch.device("cpu"))
    torch.manual_seed(0)
    batches = [augment(torch.full((2, 5, 48, 64), 2).byte(), (48, 64)) for _ in range(60)]
    assert set(set_ids(batches[0].labels).unique().tolist()) - {0} == {2, TROCAR}
    sizes = [tuple(batch.images.shape[-2:]) for batch in batches]
    assert set(sizes) == {(32, 48), (48, 64)} and 8 < sizes.count((32, 48)) < 23


def test_lites_recipe_finds_its_labels_and_leaves_the_validation_videos_out(real_data, monkeypatch):
    monkeypatch.chdir(ROOT)
    planned = plan_run(load_recipe(ROOT / "training/lite/lite.yaml"), real_data / "cholecseg8k")
    assert planned.description.class_names == CLASSES
    videos = {sample.video for source in planned.sources for sample in source.samples}
    assert "00003" in videos and not videos & {"00004", "00007", "video17", "video52"}
    for source in planned.sources:
        image, labels = source.read(source.samples[0])
        assert labels.shape == image.shape[:2]
