import json

import numpy as np
import PIL.Image
import pytest

from robustsurg_deploy.data.labels import built_in_names, load_label_set
from robustsurg_deploy.evaluation import statistics
from robustsurg_deploy.evaluation.boundaries import surface_dice
from robustsurg_deploy.evaluation.corruptions import CORRUPTIONS, STRENGTHS
from robustsurg_deploy.video.phantom import Phantom, write_phantom_dataset


def halves(boundary):
    return np.repeat((np.arange(200) >= boundary).astype(np.uint8)[None], 200, axis=0)


def test_surface_dice_forgives_only_shifts_within_the_tolerance():
    assert surface_dice(halves(100), halves(102), 3)[:2].tolist() == [100, 100]
    assert surface_dice(halves(100), halves(103), 3)[:2].tolist() == [0, 0]
    assert np.isnan(surface_dice(halves(100), halves(100), 3)[2])


def test_an_unlabelled_rim_is_no_boundary_but_an_unlabelled_seam_is():
    truth = halves(100)
    truth[:5] = truth[:, :5] = truth[:, 100] = 255
    assert surface_dice(truth, halves(150), 2).tolist() == [0, 0]
    assert surface_dice(truth, halves(100), 2).tolist() == [100, 100]


def videos(*hits):
    """One-class matrices with these IoUs."""
    return np.array([[[hit, 100 - hit]] for hit in hits])


def test_intervals_and_tests_need_five_videos():
    first, second = videos(50, 60, 70, 80, 90), videos(51, 62, 73, 84, 95)
    low, high = statistics.miou_interval(first)
    assert 55 < low < 62 and 78 < high < 85
    compared = statistics.compare_videos(first, second)
    assert 1 < compared["interval"][0] < 3 < compared["interval"][1] < 5
    assert compared["video_t_test_p"] == pytest.approx(0.01324, abs=1e-4)  # t = 4.243, 4 degrees
    assert compared["video_wilcoxon_p"] == pytest.approx(1 / 16)
    assert statistics.miou_interval(first[:4]) is None
    assert set(statistics.compare_videos(first[:4], second[:4]).values()) == {None}


@pytest.mark.parametrize("name", CORRUPTIONS)
def test_corruptions_grow_with_their_strength(name):
    frame = Phantom(size=(120, 214)).draw(0)[0]
    changes = [np.abs(CORRUPTIONS[name](frame, s) - frame.astype(int)).mean() for s in STRENGTHS]
    assert 0 < changes[0] < changes[1] < changes[2]


@pytest.mark.parametrize("name", built_in_names())
def test_built_in_class_files_load(name):
    assert load_label_set(name).names[0] in ("background", "other", "tissue")


def test_miou_is_pooled_over_the_classes_present(cli, segmenter, tmp_path):
    """The truth is the model's own mask with fat renamed to liver, so the IoUs are known."""
    frame = Phantom().draw(0)[0]
    mask = segmenter(frame).mask
    for folder, pixels in ("images", frame), ("masks", np.where(mask == 4, 2, mask).astype("B")):
        (tmp_path / folder).mkdir()
        PIL.Image.fromarray(pixels).save(tmp_path / folder / "a.png")
    classes = {name: value for value, name in enumerate(segmenter.classes[:13])}
    (tmp_path / "classes.yaml").write_text(json.dumps({"classes": classes}))
    assert "merged classes" in cli("eval", "--data", tmp_path, "--json", tmp_path / "s.json").stdout
    liver, present = (mask == 2).sum() / np.isin(mask, [2, 4]).sum(), len(np.unique(mask)) - 1
    expected = 100 * (present - 1 + liver) / present
    assert json.loads((tmp_path / "s.json").read_text())["miou"] == pytest.approx(
        expected, abs=0.01
    )


def test_two_models_over_two_sets_with_every_picture(cli, phantom_models, tmp_path):
    for name, count in ("$few$", 2), ("many", 5):
        write_phantom_dataset(tmp_path / name, videos=count, frames=1, size=(60, 107))
    sets = "--data", tmp_path / "$few$", "--data", tmp_path / "many"
    models = "--model", phantom_models["int8"], "--model", phantom_models["checkpoint"]
    assert (
        "p, t by video" in cli("eval", *sets, *models, "--sweep", "--report", tmp_path / "r").stdout
    )
    _, few, _, many = json.loads((tmp_path / "r/scores.json").read_text())["results"]
    assert few["interval"] is None and list(few["videos"]) == ["phantom0", "phantom1"]
    assert many["interval"][0] < many["miou"] < many["interval"][1]
    assert abs(many["against"]["difference"]) < 5 and 0 < many["against"]["image_t_test_p"] <= 1
    assert many["sweep"]["smoke"][0] == many["miou"] > many["sweep"]["smoke"][-1]
    kinds = {path.stem.split("_")[0] for path in (tmp_path / "r").rglob("*.*")}
    assert kinds == {"scores", "box", "sweep", "confusion", "worst", "covariances", "snr"}
    assert [path.name[:6] for path in (tmp_path / "r").glob("snr_*")] == ["snr_2_"]
