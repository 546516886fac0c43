"""What the verdict scores, and how it words it."""

import numpy as np
import PIL.Image
import pytest
import yaml

from robustsurg_deploy import Segmenter
from robustsurg_deploy.data.datasets import open_dataset
from robustsurg_deploy.labelling.drafts import draft_of, label_colours
from robustsurg_deploy.support.pictures import read_image
from robustsurg_deploy.training.finetuning import tuning
from robustsurg_deploy.training.finetuning.comparison import Circumstances, Comparison, compare
from robustsurg_deploy.training.finetuning.recipes import finetuning_recipe


@pytest.mark.parametrize(
    ("gain", "interval", "words"),
    [
        (9, [4, 12], "is better"),
        (3, [-1, 6], "too little data"),
        (0.4, [-1, 2], "is no better"),
        (-3, [-8, 2], "is probably worse"),
        (-5, [-8, -2], "is worse"),
    ],
)
def test_verdicts(gain, interval, words):
    comparison = Comparison([], None, gain, interval, np.zeros(0), 20, 2, Circumstances())
    assert words in comparison.verdict


def test_a_large_fall_is_named_although_the_mean_rises():
    ious = [("liver", 40, 80), ("hook", 70, 55), ("stapler", None, 60)]
    verdict = Comparison(ious, None, 12, [5, 19], np.zeros(0), 20, 2, Circumstances()).verdict
    assert "is better" in verdict and "has learnt stapler." in verdict
    assert "loses 10 points or more on hook." in verdict


@pytest.fixture(scope="module")
def drafts(real_data, segmenter, tmp_path_factory):
    """The bundled model's own outlines, under the names that a labelling tool is given.

    It takes all the frames, since only one in four has an instrument whose tip can be scored.
    """
    root = tmp_path_factory.mktemp("drafts")
    names = ["background", *label_colours(segmenter)]
    for number, path in enumerate(sorted((real_data / "m2cai16/val").rglob("*.jpg"))):
        frame = read_image(path)
        mask = np.zeros(frame.shape[:2], np.uint8)
        for region in draft_of("", frame, mask + 1, segmenter).regions:
            mask[region.inside] = names.index(region.name)
        for folder, picture in ("images", frame), ("masks", mask):
            (root / folder).mkdir(exist_ok=True)
            PIL.Image.fromarray(picture).save(root / folder / f"op{number // 100}_{number}.png")
    classes = {"classes": {name: value for value, name in enumerate(names)}}
    (root / "classes.yaml").write_text(yaml.safe_dump(classes, sort_keys=False))
    return root


def test_a_model_scores_about_100_on_its_own_drafts_and_a_poorer_one_is_worse(
    drafts, segmenter, start
):
    comparison = compare(segmenter, Segmenter(start), open_dataset(drafts), (), Circumstances())
    before = {name: value for name, value, _ in comparison.ious}
    kinds = before.keys() & set(segmenter.instrument_names)
    assert len(kinds) > 2 and min(before[kind] for kind in kinds) > 95
    assert comparison.tips[1] > 80 and "is worse" in comparison.verdict


def test_a_kind_counts_only_under_its_name(drafts, segmenter, tmp_path):
    """The mask has one class for both of these."""
    swapped = (drafts / "classes.yaml").read_text().replace("grasper", "@")
    (tmp_path / "c.yaml").write_text(
        swapped.replace("scissors", "grasper").replace("@", "scissors")
    )
    dataset = open_dataset(drafts, tmp_path / "c.yaml")
    scores = compare(segmenter, segmenter, dataset, (), Circumstances()).summary()["iou"]
    assert scores["scissors"]["after"] < 5 and scores["all instruments"]["after"] > 90


def test_uncorrected_labels_get_a_warning_before_any_training(
    drafts, tmp_path, monkeypatch, caplog
):
    def stop(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(tuning, "train", stop)
    with pytest.raises(KeyboardInterrupt):
        tuning.Tuning(finetuning_recipe([]), drafts, tmp_path).run_trial()
    assert "labels that nobody corrected" in caplog.text
