"""Each test of the stand-in runs with heads, as the bundled model has, and without."""

import dataclasses
import pickle

import cv2
import numpy as np
import pytest

from robustsurg_deploy.runtime.instruments.naming import Namer
from robustsurg_deploy.runtime.renaming import Identity, renamed
from robustsurg_deploy.support.pictures import read_image
from robustsurg_deploy.video.phantom import CLASSES
from tests.helpers.oracle import Oracle

SIZE = (240, 320)
TISSUE = np.full((*SIZE, 3), (150, 70, 60), np.uint8)
FAT, GRASPER, HOOK = map(CLASSES.index, ["fat", "grasper", "hook"])


def drawn(*rods):
    """Each rod is a class, a port, a tip and perhaps a width."""
    mask = np.full(SIZE, FAT, np.uint8)
    for class_id, port, tip, *width in rods:
        cv2.line(mask, *np.round([port, tip]).astype(int).tolist(), class_id, *(width or [20]))
    return mask


def end_of(port, tip, width=20):
    """A drawn rod has a round cap beyond its tip."""
    way = np.subtract(tip, port)
    return tip + way / np.hypot(*way) * width / 2


@pytest.fixture(params=[True, False], ids=["heads", "mask only"])
def has_heads(request):
    return request.param


def see(oracle, rods, step=0, shafts=None):
    """Unless `shafts` says otherwise, each rod of an instrument's class ends in a head."""
    if shafts is None:
        shafts = [(port, tip) for class_id, port, tip, *_ in rods if class_id != FAT]
    return oracle(TISSUE, drawn(*rods), shafts, step / 25)


@pytest.fixture
def found_in(has_heads):
    def find(*rods, shafts=None):
        instruments = see(Oracle(has_heads), rods, shafts=shafts).instruments
        return sorted(instruments, key=lambda each: each.tip)

    return find


def test_an_instrument_has_one_name_a_tip_a_mask_and_its_box(found_in):
    rods = (HOOK, (330, 200), (150, 100)), (GRASPER, (330, 200), (290, 178))
    (instrument,) = found_in(*rods, shafts=[rods[0][1:]])
    truth = drawn(*rods) != FAT
    assert instrument.name == "hook" and instrument.confidence > 0.9
    assert instrument.tip == pytest.approx(end_of(*rods[0][1:]), abs=4)
    assert (instrument.mask & truth).sum() / (instrument.mask | truth).sum() > 0.9
    rows, columns = np.nonzero(instrument.mask)
    assert instrument.box == (rows.min(), columns.min(), rows.max() + 1, columns.max() + 1)
    assert instrument.xyxy == (columns.min(), rows.min(), columns.max() + 1, rows.max() + 1)


def test_instruments_are_a_list_and_show_only_their_documented_fields():
    rods = (GRASPER, (-10, 100), (170, 100)), (HOOK, (330, 200), (230, 150))
    instruments = see(Oracle(has_heads=True), rods).instruments
    first, second = instruments
    assert isinstance(instruments, list) and instruments[::-1] == [second, first]
    fields = ["name", "name_confidence", "confidence", "tip", "track"]
    assert list(dataclasses.asdict(first)) == fields
    assert {name for name in dir(first) if not name.startswith("_")} == {
        *fields,
        "mask",
        "box",
        "xyxy",
    }
    assert np.array_equal(instruments.instance_map.whole, first.mask + 2 * second.mask)


def test_one_that_tissue_cuts_in_two_stays_one(found_in):
    (instrument,) = found_in((GRASPER, (-10, 40), (220, 160)), (FAT, (130, 0), (110, 240), 36))
    assert instrument.tip == pytest.approx(end_of((-10, 40), (220, 160)), abs=4)


@pytest.mark.parametrize("gape", [15, 25, 35])
def test_open_jaws_are_one_instrument_whose_tip_lies_between_their_ends(found_in, gape):
    jaws = [(GRASPER, (150, 120), (205 + 5 * side, 120 + side * gape), 12) for side in (-1, 1)]
    shaft = (-10, 120), (150, 120)
    (instrument,) = found_in((GRASPER, *shaft), *jaws, shafts=[(shaft[0], (175, 120))])
    assert instrument.tip == pytest.approx((210, 120), abs=6)


def test_the_tip_is_at_the_free_end_whichever_way_it_comes_in(found_in):
    for angle in np.random.default_rng(0).uniform(0, 2 * np.pi, 8):
        way = np.array([np.cos(angle), np.sin(angle)])
        rod = (160, 120) + 260 * way, (160, 120) - 20 * way
        (instrument,) = found_in((GRASPER, *rod))
        assert instrument.tip == pytest.approx(end_of(*rod), abs=5)


def test_the_mask_gives_all_of_an_instrument_the_class_of_its_name(has_heads):
    rods = (HOOK, (330, 200), (150, 100)), (GRASPER, (330, 200), (290, 178))
    result = see(Oracle(has_heads), rods, shafts=[rods[0][1:]])
    assert set(np.unique(result.mask)) == {FAT, HOOK}
    assert ((result.mask == HOOK) == (drawn(*rods) != FAT)).mean() > 0.99


def test_a_detection_says_where_it_comes_in_and_how_large_it_is(has_heads):
    rod = GRASPER, (-10, 100), (170, 100)
    (found,) = see(Oracle(has_heads), [rod]).instruments.detections
    assert found.at_rim and found.base == pytest.approx((0, 100), abs=8)
    assert found.area == pytest.approx((drawn(rod) == GRASPER).mean(), rel=0.15)
    assert sum(found.kind_scores) == pytest.approx(1)


def test_a_result_can_be_given_other_names_and_numbers():
    oracle = Oracle(has_heads=True)
    result = see(oracle, [(GRASPER, (-10, 100), (170, 100)), (GRASPER, (330, 200), (230, 150))])
    first = result.instruments[0]
    changed = renamed(result, {first.track: Identity(7, "hook", 1.0)}, Namer(oracle.description))
    (instrument,) = changed.instruments
    assert (instrument.track, instrument.name, instrument.tip) == (7, "hook", first.tip)
    assert np.array_equal(changed.mask == HOOK, first.mask)
    assert HOOK not in result.mask


@pytest.mark.parametrize(
    "rods",
    [
        [((330, 220), (100, 80)), ((-10, 220), (220, 70))],
        [((-10, 30), (150, 150)), ((330, 30), (166, 150))],
        [((-10, 120), (200, 120)), ((330, 125), (235, 122))],
        [((130, -10), (130, 105)), ((-10, 120), (230, 120))],
        [((-10, 100), (170, 100)), ((-10, 140), (200, 140))],
    ],
    ids=["crossing", "tips touch", "facing", "tip on a shaft", "side by side"],
)
def test_two_of_a_kind_stay_two(found_in, rods):
    found = found_in(*((GRASPER, *rod) for rod in rods))
    assert np.array([each.tip for each in found]) == pytest.approx(
        np.array([end_of(*rod) for rod in rods]), abs=14
    )
    assert not (found[0].mask & found[1].mask).any()


def test_specks_are_not_instruments(found_in):
    assert found_in((GRASPER, (100, 100), (104, 100), 10)) == []


def test_ids_last_through_a_crossing_and_a_second_out_of_sight(has_heads):
    follow = Oracle(has_heads)
    seen = set()
    for step in range(110):
        left, right = (100 + 2 * min(step, 60), 90), (220 - 2 * min(step, 60), 80)
        rods = [(GRASPER, (-10, 230), left), (GRASPER, (330, 230), right)]
        in_sight = rods[:1] if 70 <= step < 95 else rods
        instruments = see(follow, in_sight, step).instruments
        seen |= {(each.track, bool(each.mask[:, :3].any())) for each in instruments}
    assert len(instruments) == 2 and len(seen) == len({track for track, _ in seen}) == 2


def test_two_that_meet_in_one_straight_line_stay_two(has_heads, found_in):
    follow = Oracle(has_heads)
    for step in range(16):
        rods = [
            (GRASPER, (port, 120), (160 + side * max(0, 50 - 5 * step), 120))
            for port, side in [(-10, -1), (330, 1)]
        ]
        instruments = see(follow, rods, step).instruments
        assert [each.track for each in instruments] == [1, 2]
    assert len(found_in(*rods)) == 1  # one frame alone cannot tell


def test_a_name_is_settled_over_the_track_and_a_long_absence_ends_it(has_heads):
    follow = Oracle(has_heads, smooth=False)
    rod = ((330, 200), (150, 100))
    for step, class_id in enumerate([HOOK] * 20 + [GRASPER] * 5 + [HOOK]):
        (instrument,) = see(follow, [(class_id, *rod)], step).instruments
        assert (instrument.name, instrument.track) == ("hook", 1)
    for step in range(26, 80):
        assert see(follow, [], step).instruments == []
    (instrument,) = see(follow, [(GRASPER, *rod)], 80).instruments
    assert (instrument.name, instrument.track) == ("grasper", 2)


@pytest.mark.parametrize("stride", [1, 5], ids=["25 a second", "5 a second"])
def test_a_passing_speck_never_settles_and_an_instrument_does_in_a_fifth_of_a_second(stride):
    follow = Oracle(has_heads=True, smooth=False)
    speck, rod = (HOOK, (-10, 30), (60, 30)), (GRASPER, (330, 200), (150, 100))
    settled = {}
    for step in range(0, 21, stride):
        rods = [speck] if 5 <= step < 9 else [rod] if step >= 15 else []
        for each in see(follow, rods, step).instruments.detections:
            if each.is_settled:
                settled.setdefault(each.name, step)
    assert settled == {"grasper": 20}


def test_a_tip_holds_still_when_its_end_drops_out_of_the_mask_for_a_frame(has_heads):
    follow = Oracle(has_heads, smooth=False)
    shaft, wire = (HOOK, (-10, 120), (150, 120), 30), (HOOK, (150, 120), (195, 120), 6)
    tips = [
        see(follow, rods, step, shafts=[((-10, 120), (165, 120))]).instruments[0].tip
        for step, rods in enumerate([[shaft, wire], [shaft, wire], [shaft], [shaft, wire]])
    ]
    assert tips[0] == pytest.approx((198, 120), abs=5) and np.ptp(tips, axis=0).max() < 1


def test_a_trocars_wall_is_no_instrument(has_heads):
    mask = cv2.circle(np.full(SIZE, GRASPER, np.uint8), (160, 120), 100, FAT, -1)
    assert Oracle(has_heads)(TISSUE, mask, [((0, 0), (40, 40))]).instruments == []


def test_smoothing_does_not_delay_an_instrument(has_heads):
    smoothed = Oracle(has_heads)
    raw = Oracle(has_heads, smooth=False)
    for step in range(5):  # the picture stays the same, so all of the past seems to match
        rods = [(GRASPER, (-10, 120), (200, 60 + 25 * step), 12)]
        first, second = (see(each, rods, step).mask == GRASPER for each in (smoothed, raw))
        assert (first & second).sum() / (first | second).sum() > 0.95


def test_results_can_be_pickled_and_only_a_session_gives_tracks(segmenter, real_data):
    frame = read_image(real_data / "m2cai16/val/images/v07_001400.jpg")
    result = segmenter(frame)
    restored = pickle.loads(pickle.dumps(result))
    assert [each.tip for each in restored.instruments] == [each.tip for each in result.instruments]
    assert {each.track for each in restored.instruments} == {None}
    tracks = [each.track for each in segmenter.session()(frame).instruments]
    assert sorted(tracks) == list(range(1, len(result.instruments) + 1))
