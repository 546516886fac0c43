"""What the model card says of the shipped file, on a few real frames, with room to spare."""

import numpy as np
import pytest

from robustsurg_deploy.pictures import read_image
from robustsurg_deploy.video.sources import open_source


def share_of_frames_with(segmenter, frames, name):
    wanted = segmenter.classes.index(name)
    return np.mean([np.mean(segmenter(frame).mask == wanted) > 0.02 for frame in frames])


@pytest.mark.parametrize("organ", ["liver", "gallbladder"])
def test_a_hysterectomy_shows_no_organ_of_the_upper_abdomen(segmenter, real_data, organ):
    source = open_source(real_data / "videos/hysterectomy_1080p.mp4")
    frames = (frame.pixels for frame in source.frames() if frame.index % 25 == 0)
    assert share_of_frames_with(segmenter, frames, organ) <= 0.2


def test_gallbladders_are_found_at_other_hospitals(segmenter, real_data):
    frames = map(read_image, sorted((real_data / "sages/val").glob("*.jpg"))[::4])
    assert share_of_frames_with(segmenter, frames, "gallbladder") >= 0.75
