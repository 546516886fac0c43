"""The shipped file on real validation frames, with floors a little under its published figures.

The floors leave room for another processor's INT8 arithmetic. They follow the model card and
docs/results.md, and change only with those.
"""

import numpy as np

from benchmarks.instruments import strange_names, tip_errors
from robustsurg_deploy.data.datasets import open_dataset
from robustsurg_deploy.evaluation.instruments import score_instruments
from robustsurg_deploy.evaluation.scoring import score, summarise
from robustsurg_deploy.support.pictures import read_image
from robustsurg_deploy.video.reading.sources import open_source

CHOLECSEG8K_IOU_FLOORS = {
    "abdominal_wall": 86,
    "liver": 72,
    "gastrointestinal_tract": 70,
    "fat": 88,
    "gallbladder": 85,
    "instruments": 78,
}
PAINTED_SHARE = 0.02  # of a frame; a class that covers more counts as shown


def validation_set(folder):
    return open_dataset(folder).subset("val")


def share_of_frames_by_class(segmenter, frames):
    is_shown = []
    for frame in frames:
        mask = segmenter(frame).mask
        pixels = np.bincount(mask.ravel(), minlength=len(segmenter.classes))
        is_shown.append(pixels / mask.size > PAINTED_SHARE)
    return dict(zip(segmenter.classes, np.mean(is_shown, axis=0), strict=True))


def test_each_class_of_a_cholecystectomy_is_outlined(segmenter, real_data):
    scores = score(segmenter, validation_set(real_data / "cholecseg8k"))
    merged = summarise(scores)["merged"]
    assert merged["miou"] >= 83
    for name, floor in CHOLECSEG8K_IOU_FLOORS.items():
        assert merged["classes"][name]["iou"] >= floor, name


def test_instruments_are_outlined_in_colorectal_surgery(segmenter, real_data):
    scores = score(segmenter, validation_set(real_data / "robustmis"))
    assert summarise(scores)["classes"]["instrument"]["iou"] >= 68


def test_instruments_are_found_counted_and_named(segmenter, real_data):
    summary = score_instruments(segmenter, validation_set(real_data / "m2cai16"))
    assert summary["tip_f1"] >= 80
    assert summary["right_count"] >= 64
    assert summary["named_right"] >= 69
    # One misnamed hook in these frames is 8 points.
    assert summary["kinds"]["hook"]["named_right"] >= 80
    assert summary["kinds"]["grasper"]["named_right"] >= 88


def test_tips_lie_at_the_ends_of_the_true_masks(segmenter, real_data):
    errors = tip_errors(segmenter, real_data / "endoscapes/val", "endoscapes")
    assert errors["missed"] <= 4
    assert errors["median_error"] <= 1.5
    assert errors["error_at_90th_percentile"] <= 7


def test_a_robots_instruments_are_seldom_clippers_or_bags(segmenter, real_data):
    frames = map(read_image, sorted((real_data / "desmoke").glob("*.jpg")))
    assert strange_names(map(segmenter, frames))["impossible_percent"] <= 8


def test_a_hysterectomy_seldom_shows_an_organ_of_the_upper_abdomen(segmenter, real_data):
    source = open_source(real_data / "videos/hysterectomy_1080p.mp4")
    frames = (frame.pixels for frame in source.frames() if frame.index % 25 == 0)
    shares = share_of_frames_by_class(segmenter, frames)
    assert shares["liver"] <= 0.2
    assert shares["gallbladder"] <= 0.2


def test_gallbladders_are_found_at_other_hospitals(segmenter, real_data):
    frames = map(read_image, sorted((real_data / "sages/val").glob("*.jpg")))
    assert share_of_frames_by_class(segmenter, frames)["gallbladder"] >= 0.87
