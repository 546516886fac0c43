import json

import numpy as np
import PIL.Image

from robustsurg_deploy.data.datasets import open_dataset
from robustsurg_deploy.evaluation.instruments import Tally, score_instruments
from robustsurg_deploy.video.phantom import Phantom


def test_worked_example():
    tally, hook, clipper = (
        Tally(),
        ("hook", [0.5, 0.5, 0.2, 0.2]),
        ("clipper", [0.62, 0.5, 0.1, 0.1]),
    )
    tally.add(
        [("hook", [0.56, 0.5]), ("hook", [0.38, 0.5])], [hook, clipper]
    )  # the first fits both
    tally.add([("hook", [0.36, 0.5]), ("grasper", [0.9, 0.9])], [hook])
    summary = tally.summary()
    assert (summary["tip_precision"], summary["tip_recall"], summary["tip_f1"]) == (
        50,
        66.667,
        57.143,
    )
    assert (summary["named_right"], summary["right_count"]) == (50, 50)


def test_eval_scores_boxes_and_training_refuses_them(cli, segmenter, tmp_path):
    for folder in "images", "labels":
        (tmp_path / folder).mkdir()
    for name in "a_1", "b_1":
        PIL.Image.fromarray(Phantom().draw(0)[0]).save(tmp_path / f"images/{name}.png")
        x, y = Phantom().instruments(0)["hook"][1] / np.array([854, 480])
        (tmp_path / f"labels/{name}.txt").write_text(f"2 {x} {y} 0.2 0.2\n0 0.3 0.9 0.01 0.01\n")
    cli("eval", "--data", tmp_path, "--json", tmp_path / "scores.json")
    kinds = json.loads((tmp_path / "scores.json").read_text())["kinds"]
    assert (kinds["hook"]["boxes"], kinds["grasper"]["boxes"]) == (2, 2)
    assert kinds == score_instruments(segmenter, open_dataset(tmp_path))["kinds"]
    assert (
        "boxes and no outlines"
        in cli("train", "finetune", "--data", tmp_path, "--check", status=1).stderr
    )
