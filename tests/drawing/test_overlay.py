from dataclasses import replace

import numpy as np
import pytest

from robustsurg_deploy.analysis.areas import shares_by_paint
from robustsurg_deploy.description.vocabulary import kind_colour
from robustsurg_deploy.drawing.canvas import Canvas
from robustsurg_deploy.drawing.markers import draw_markers
from robustsurg_deploy.drawing.overlay import Overlay, OverlayStyle
from robustsurg_deploy.drawing.paints import paints_of
from robustsurg_deploy.runtime.instruments.naming import Namer
from robustsurg_deploy.runtime.renaming import Identity, renamed
from robustsurg_deploy.scope.geometry import Box
from robustsurg_deploy.video.frame import YuvFrame
from robustsurg_deploy.video.phantom import Phantom
from robustsurg_deploy.video.planes import BT601, BT709, FULL_RANGE, LIMITED_RANGE, Planes
from tests.helpers.oracle import Oracle
from tests.helpers.results import result_with

LIVER, GRASPER, HOOK, LIGAMENT = 2, 5, 9, 12
BARE = OverlayStyle(legend=False, outlines=False, opacity=0.5)


@pytest.fixture
def result():
    """Liver on the left, its ligament on the right; the bottom third is doubtful."""
    mask = np.repeat(np.uint8([[LIVER, LIGAMENT]]), 160, axis=1).repeat(240, axis=0)
    logits = np.zeros((13, 24, 32), np.float32)
    logits[LIVER, :16, :16] = logits[LIGAMENT, :16, 16:] = 9
    pixels = np.full((240, 320, 3), 100, np.uint8)
    return result_with(pixels, mask, logits, Box(0, 0, 240, 320))


def draw(segmenter, result, **changes):
    return Overlay(segmenter.description, replace(BARE, **changes))(result)


def test_only_validated_and_confident_pixels_are_painted(segmenter, result):
    image, liver = draw(segmenter, result), segmenter.description.classes[LIVER].colour
    assert image[100, 80] == pytest.approx((np.array(liver) + 100) / 2, abs=1)
    assert (image[:, 160:] == 100).all() and (image[170:] == 100).all()
    assert (result.frame == 100).all()
    assert (draw(segmenter, result, min_confidence=0)[200, 80] == image[100, 80]).all()


@pytest.mark.parametrize("classes", [("all",), ("Liver ligament",)])
def test_an_unvalidated_class_is_painted_on_request(segmenter, result, classes):
    assert (draw(segmenter, result, classes=classes)[100, 240] != 100).all()


def test_outlines_legend_and_side_by_side(segmenter, result):
    outlined = draw(segmenter, result, outlines=True, opacity=0)
    assert tuple(outlined[100, 159]) == segmenter.description.classes[LIVER].colour
    assert (outlined[100, 80] == 100).all()
    assert (draw(segmenter, result, legend=True)[-10:, :100] != 100).any()
    pair = draw(segmenter, result, side_by_side=True)
    assert np.array_equal(pair, np.hstack([result.frame, draw(segmenter, result)]))


def test_unfamiliar_frames_are_flagged_or_blanked(segmenter, result):
    unfamiliar = replace(result, familiar=False)
    assert (draw(segmenter, unfamiliar)[:12] != draw(segmenter, result)[:12]).any()
    assert not draw(segmenter, unfamiliar, blank_unfamiliar=True, side_by_side=True)[40:].any()
    assert draw(segmenter, result, blank_unfamiliar=True)[40:].all()


@pytest.mark.parametrize("view", ["trocar", "outside", "blank"])
def test_a_frame_that_is_not_inside_gets_a_note_and_no_paint(segmenter, result, view):
    away = replace(result, view=view)
    assert np.array_equal(draw(segmenter, away)[40:], result.frame[40:])
    assert (draw(segmenter, away)[:12] != result.frame[:12]).any()
    assert draw(segmenter, away, blank_unfamiliar=True)[40:].any() == (view == "trocar")


def test_instruments_get_their_colour_a_tip_and_a_name():
    follow, (image, mask) = Oracle(has_heads=False), Phantom().draw(0)
    result = follow(image, mask)
    hook = next(each for each in result.instruments if each.name == "hook")
    (x, y), style = np.round(hook.tip).astype(int), replace(BARE, opacity=0, classes=("hook",))
    named, marked, bare = (
        Overlay(follow.description, replace(style, **changes))(result)
        for changes in ({}, {"labels": False}, {"tips": False})
    )
    assert np.array_equal(bare, image) and tuple(marked[y, x]) == kind_colour("hook")
    assert (
        np.array_equal(marked[: y - 20], image[: y - 20])
        and (named[: y - 20] != image[: y - 20]).any()
    )


@pytest.fixture(scope="module")
def paint_two():
    """Gives the colours on a hook, and on a clipper whose class in the mask is grasper."""
    oracle = Oracle(has_heads=True)
    mask = np.full((240, 320), LIVER, np.uint8)
    mask[50:70, :150] = mask[170:190, 170:] = GRASPER
    shafts = [((0, 60), (140, 60)), ((320, 180), (180, 180))]
    found = oracle(np.full((240, 320, 3), 100, np.uint8), mask, shafts)
    names = {
        each.track: Identity(each.track, "hook" if each.tip[1] < 120 else "clipper", 1)
        for each in found.instruments
    }
    result = renamed(found, names, Namer(oracle.description))

    def paint(**changes):
        image = Overlay(oracle.description, replace(BARE, opacity=1, **changes))(result)
        if (image == 100).all():
            return None
        return tuple(image[60, 40]), tuple(image[180, 280])

    return paint


def test_kinds_are_chosen_by_their_names_and_not_by_their_class(paint_two):
    hook, clipper, bare = kind_colour("hook"), kind_colour("clipper"), (100, 100, 100)
    assert paint_two(classes=("instruments",)) == (hook, clipper)
    assert paint_two(classes=("hook",)) == (hook, bare)
    assert paint_two(classes=("Clipper", "scissors")) == (bare, clipper)
    assert paint_two(classes=("grasper", "unknown")) is None


def test_an_instrument_that_is_not_sure_enough_gets_no_paint_and_no_marker(paint_two):
    assert paint_two(classes=("instruments",), min_confidence=1) is None


def test_the_legend_has_the_kinds_in_view_and_not_their_classes():
    oracle = Oracle(has_heads=False)
    hook = next(
        each for each in oracle(*Phantom().draw(0)).instruments.detections if each.name == "hook"
    )
    overlay = Overlay(oracle.description, OverlayStyle(classes=("liver", "instruments")))
    legend = overlay.legend([replace(hook, name="clipper")])
    assert [title for title, _ in legend] == ["liver", "clipper"]
    assert legend[1][1] == kind_colour("clipper")


@pytest.mark.parametrize(
    "coding", [(BT601, LIMITED_RANGE), (BT709, LIMITED_RANGE), (BT709, FULL_RANGE)]
)
def test_painting_in_the_planes_looks_the_same_and_makes_no_rgb(segmenter, coding):
    image = Phantom(size=(720, 1280)).draw(0)[0]
    planes = replace(Planes.of(image, *coding), convert=lambda: pytest.fail("made RGB"))
    result, overlay = (
        segmenter.session().take(YuvFrame(index=0, time=0, duration=0, planes=planes)),
        Overlay(segmenter.description),
    )
    painted = overlay.video_frame(result).pixels.astype(int)
    expected = overlay(replace(result, source=result.source.with_picture(image)))
    assert (
        np.abs(painted - expected).mean() < 3 and np.abs(image.astype(int) - expected).mean() > 10
    )
    # The drawn instruments lie between kinds, so their class is left out of this.
    found, expected = (
        np.where(m == HOOK, GRASPER, m) for m in (result.mask, segmenter(image).mask)
    )
    assert (found == expected).mean() > 0.97


def test_a_kinds_share_is_taken_out_of_its_class():
    oracle = Oracle(has_heads=True)
    mask = np.full((240, 320), LIVER, np.uint8)
    mask[48:72, :160] = GRASPER
    found = oracle(np.full((240, 320, 3), 100, np.uint8), mask, [((0, 60), (150, 60))])
    result = renamed(found, {1: Identity(1, "clipper", 1)}, Namer(oracle.description))
    paints = paints_of(oracle.description)
    shares = zip(paints, shares_by_paint(result, paints), strict=True)
    present = {paint.info.name: share for paint, share in shares if share > 0.001}
    assert present == pytest.approx({"liver": 0.95, "clipper": 0.05}, abs=0.005)


@pytest.mark.parametrize("came_from", [(40, 230), (160, 150), (300, 10)])
def test_a_name_keeps_up_with_a_quick_tip_and_leaves_it_uncovered(came_from):
    (hook, *_) = Oracle(has_heads=False)(*Phantom().draw(0)).instruments.detections
    hook = replace(hook, name="hook", is_settled=True, trail=(*[came_from] * 4, (160, 120)))
    image = np.zeros((240, 320, 3), np.uint8)
    draw_markers(Canvas(image), [hook], names=True, trails=False)
    assert tuple(image[120, 160]) == kind_colour("hook")
    assert np.abs(np.argwhere(image.any(axis=2)) - (120, 160)).max() < 45
