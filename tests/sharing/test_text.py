import cv2
import numpy as np

from robustsurg_deploy.scope.geometry import Box, Scope
from robustsurg_deploy.sharing.covering import covered, kept_mask
from robustsurg_deploy.sharing.text import TextFinder
from robustsurg_deploy.support.pictures import read_image


def test_every_stroke_of_a_name_is_covered_and_the_rest_stays():
    plain = np.full((180, 320, 3), (150, 60, 50), np.uint8)
    frame = cv2.putText(plain.copy(), "DOE, Jane 1961", (4, 20), 0, 0.5, (255, 255, 255))
    kept = kept_mask((180, 320), Scope(Box.whole(frame)), TextFinder(1)(frame))
    assert not covered(frame, kept)[(frame != plain).any(axis=2)].any()
    assert kept.mean() > 0.85
    assert TextFinder(1)(plain) == []


def test_a_hidden_region_may_pass_the_edge():
    kept = kept_mask((4, 6), Scope(Box(0, 1, 4, 6)), [Box(-2, -2, 1, 3), Box(3, 4, 9, 9)])
    assert kept.tolist() == [[0, 0, 0, 1, 1, 1], *[[0, 1, 1, 1, 1, 1]] * 2, [0, 1, 1, 1, 0, 0]]


def test_tissue_without_writing_is_not_taken_for_one_huge_word(real_data):
    for path in sorted((real_data / "endoscapes/val/images").iterdir())[::25]:
        frame = read_image(path)
        boxes = TextFinder(1, side=640)(frame)
        assert kept_mask(frame.shape[:2], Scope(Box.whole(frame)), boxes).mean() > 0.9
