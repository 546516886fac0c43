"""Text must be covered in every frame, though the detector samples every three seconds."""

import numpy as np
import pytest

from robustsurg_deploy.sharing.video.watching import TextWatch
from robustsurg_deploy.video.frame import Slot, frame_at
from tests.helpers.rooms import tissue, written_on

RATE = 10
SIZE = 160, 320
NAME = "DOE Jane 1961"
SCENES = {
    "one frame between samples": lambda n: (NAME, (90, 80)) if n == 12 else None,
    "a clock": lambda n: (f"10:42:{n * 37 % 100:02d}", (200, 140)),
    "moving": lambda n: (NAME, (8 * n - 30, 30 + 3 * n)) if 5 <= n < 25 else None,
    "sliding in": lambda n: (NAME, (330 - 3 * n, 40)),
    "typed": lambda n: (NAME[: max(0, n // 2 - 3)], (60, 100)),
}


def covered_and_inked(scene):
    watch = TextWatch(1)
    inked = []
    for index in range(36):
        plain = tissue(index, SIZE)
        pixels = written_on(plain, *scene(index)) if scene(index) else plain
        inked.append(pixels[..., 1] - plain[..., 1] > 60)
        watch(frame_at(Slot(index, index / RATE, 1 / RATE), pixels))
    covered = np.zeros_like(inked)
    for cover in watch.covers():
        for index, frame in enumerate(covered):
            cover.box.crop(frame)[:] |= cover.start <= index / RATE <= cover.end
    return covered, np.array(inked)


@pytest.mark.parametrize("name", SCENES)
def test_no_stroke_is_left_and_most_of_the_picture_is(name):
    covered, inked = covered_and_inked(SCENES[name])
    assert inked.any()
    assert not (inked & ~covered).any()
    assert covered.mean() < 0.4


def test_nothing_is_covered_without_text():
    assert not covered_and_inked(lambda n: None)[0].any()


def test_an_inset_is_covered_from_its_first_frame():
    watch = TextWatch(1)
    for index in range(20):
        pixels = tissue(index, SIZE)
        if index >= 7:
            pixels[90:, 220:] = 60, 120, 160
        watch(frame_at(Slot(index, index / RATE, 1 / RATE), pixels))
    (cover,) = watch.covers()
    assert cover.start <= 0.7 and cover.end >= 2
    assert np.allclose(cover.box, (88, 218, *SIZE), atol=2)
