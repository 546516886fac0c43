"""What the model card says of the shipped file, on a few real frames, with room to spare."""

import numpy as np

from robustsurg_deploy.support.pictures import read_image
from robustsurg_deploy.video.reading.sources import open_source


def share_of_frames_by_class(segmenter, frames):
    count = len(segmenter.classes)
    masks = (segmenter(frame).mask for frame in frames)
    is_shown = [np.bincount(mask.ravel(), minlength=count) / mask.size > 0.02 for mask in masks]
    return dict(zip(segmenter.classes, np.mean(is_shown, axis=0), strict=True))


def test_a_hysterectomy_shows_no_organ_of_the_upper_abdomen(segmenter, real_data):
    source = open_source(real_data / "videos/hysterectomy_1080p.mp4")
    frames = (frame.pixels for frame in source.frames() if frame.index % 25 == 0)
    shares = share_of_frames_by_class(segmenter, frames)
    assert shares["liver"] <= 0.2 and shares["gallbladder"] <= 0.2


def test_gallbladders_are_found_at_other_hospitals(segmenter, real_data):
    frames = map(read_image, sorted((real_data / "sages/val").glob("*.jpg"))[::4])
    assert share_of_frames_by_class(segmenter, frames)["gallbladder"] >= 0.75
