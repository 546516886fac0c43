"""The shipped probe on real frames of videos that it was not fitted on."""

import pytest

from robustsurg_deploy.support.pictures import read_image
from robustsurg_deploy.training.scope_views.examples import examples
from robustsurg_deploy.training.scope_views.material import (
    fitting_material,
    frames_in,
    held_out_photographs,
    is_held_out,
)


def views_of(segmenter, paths):
    return [segmenter(read_image(path)).view for path in paths]


@pytest.mark.parametrize("folder", ["sages/val", "robustmis/val"])
def test_surgery_is_inside(segmenter, real_data, folder):
    views = views_of(segmenter, frames_in(real_data / folder))
    assert views.count("inside") >= 0.95 * len(views) > 0


def test_another_hospitals_views_are_told_apart(segmenter, real_data):
    def held_out(*folders):
        found = [path for each in folders for path in frames_in(real_data / "intermountain" / each)]
        return views_of(segmenter, filter(is_held_out, found))

    assert held_out("appendectomy", "cholecystectomy").count("inside") >= 30
    assert held_out("outside") == ["outside"] * 4
    assert "inside" not in held_out("trocar")
    assert views_of(segmenter, frames_in(real_data / "intermountain/no_signal")) == ["blank"] * 2


def test_photographs_are_outside(segmenter, real_data):
    assert set(views_of(segmenter, held_out_photographs(real_data))) == {"outside"}


def test_a_clip_from_a_trocar_is_never_inside(segmenter, real_data):
    views = [result.view for result in segmenter.stream(real_data / "clips/video05.mp4", fps=1)]
    assert "inside" not in views and views.count("trocar") > len(views) / 2


def test_the_fit_is_seeded_and_sees_nothing_that_is_held_out(real_data):
    material = fitting_material(real_data)
    used = {*material.trocar, *material.outside, *material.photographs}.union(*material.inside)
    assert not any(map(is_held_out, used)) and used.isdisjoint(held_out_photographs(real_data))
    first, again = ([frame.tobytes() for _, frame in examples(material, 3)] for _ in range(2))
    assert first == again and len(set(first)) == 3
