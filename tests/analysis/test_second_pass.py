"""What the second pass makes of a session's tracks."""

import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from robustsurg_deploy.analysis.first_pass import StoredObservations, as_line
from robustsurg_deploy.analysis.measures import MIN_RATES
from robustsurg_deploy.analysis.second_pass import SecondPass
from robustsurg_deploy.description.vocabulary import KINDS
from tests.helpers.sightings import (
    DESCRIPTION,
    LEFT,
    RIGHT,
    Seen,
    events_of,
    findings_of,
    recording,
)

NEAR_THE_RIM = (950, 450)
ONE_HOOK = [(0, "enters", 1, "hook"), (20, "leaves", 1, "hook")]


def events(*seen, **options):
    return events_of(findings_of(recording(seen, **options)))


@pytest.mark.parametrize("rate", [25, 5])
@pytest.mark.parametrize(
    "seen",
    [
        pytest.param([Seen(1, "hook", 0, 8), Seen(2, "hook", 8.4, 20)], id="a new number"),
        pytest.param([Seen(1, "hook", 0, 8), Seen(2, "hook", 11, 20)], id="hidden far inside"),
        pytest.param([Seen(1, "clipper", 0, 4), Seen(1, "hook", 4, 20)], id="misnamed at first"),
        pytest.param([Seen(1, "scissors", 0, 0.2), Seen(2, "hook", 0.6, 20)], id="a first glimpse"),
        pytest.param([Seen(1, "hook", 0, 20), Seen(2, "clipper", 5, 5.4, LEFT)], id="a speck"),
        pytest.param(
            [Seen(1, "hook", 0, 12), Seen(2, "hook", 9, 20, (999, 260), (560, 380))], id="two jaws"
        ),
    ],
)
def test_one_instrument_enters_once(seen, rate):
    assert events(*seen, rate=rate) == ONE_HOOK


@pytest.mark.parametrize(
    "second",
    [
        pytest.param(Seen(2, "hook", 8.4, 20, LEFT), id="another port"),
        pytest.param(Seen(2, "clipper", 10, 20), id="another kind"),
        pytest.param(Seen(2, "hook", 15, 20), id="long after"),
        pytest.param(Seen(2, "hook", 4, 20, (999, 550)), id="beside it"),
    ],
)
def test_another_instrument_is_another_track(second):
    entries = [each for each in events(Seen(1, "hook", 0, 8), second) if each[1] == "enters"]
    assert entries == [(0, "enters", 1, "hook"), (second.start, "enters", 2, second.kind)]


def test_a_bag_is_one_wherever_it_shows_and_is_no_part_of_what_holds_it():
    bag = Seen(1, "specimen_bag", 0, 12, doubt=0.4), Seen(3, "specimen_bag", 9, 20, LEFT)
    tracks = findings_of(recording([*bag, Seen(2, "grasper", 1, 20, doubt=0.4)], rate=2)).tracks
    assert [len(track.fragments) for track in tracks.all] == [2, 1]


def test_a_glimpse_after_it_has_gone_does_not_keep_it_in_view():
    assert events(Seen(1, "hook", 0, 8), Seen(2, "hook", 12, 12.1))[-1] == (8, "leaves", 1, "hook")


@pytest.mark.parametrize(
    ("other", "doubt", "name"),
    [("hook", 1, "grasper"), ("grasper", 1, "unknown"), ("hook", 0.1, "scissors")],
)
def test_a_doubtful_one_beside_a_working_instrument_is_a_grasper(other, doubt, name):
    seen = Seen(1, other, 0, 20), Seen(2, "scissors", 0, 20, LEFT, doubt=doubt)
    assert [each.name for each in findings_of(recording(seen, rate=2)).tracks.all] == [other, name]


def test_one_that_goes_out_over_the_rim_and_comes_back_enters_again():
    seen = Seen(1, "hook", 0, 8, tip=NEAR_THE_RIM), Seen(2, "hook", 11, 20, tip=NEAR_THE_RIM)
    findings = findings_of(recording(seen))
    assert events_of(findings)[1:3] == [(8, "leaves", 1, "hook"), (11, "enters", 1, "hook")]
    measures = findings.summary["instruments"]["hook"]
    assert (measures["entries"], measures["seconds_in_view"]) == (2, 17)


def test_what_never_reaches_the_rim_has_not_entered():
    findings = findings_of(recording([Seen(1, "hook", 4, 8, base=(700, 300))]))
    assert events_of(findings) == [(4, "appears", 1, "hook"), (8, "leaves", 1, "hook")]
    assert findings.summary["instruments"]["hook"]["entries"] == 0


def test_unfamiliar_frames_count_for_nothing():
    frames = recording([Seen(1, "hook", 0, 20)], is_familiar=lambda time: not 2 <= time < 12)
    summary = findings_of(frames).summary
    assert summary["instruments"]["hook"]["seconds_in_view"] == summary["usable_seconds"] == 10
    assert (summary["seconds"], list(summary["mean_shares"].values())[:2]) == (20, [0, 1])


def test_a_few_unfamiliar_seconds_make_no_entry():
    seen = Seen(1, "hook", 0, 20, tip=NEAR_THE_RIM)
    assert events(seen, is_familiar=lambda time: not 5 <= time < 8) == ONE_HOOK


def test_lulls_in_unfamiliar_footage_are_not_usable():
    frames = recording([Seen(1, "specimen_bag", 0, 20)], 19, is_familiar=lambda t: t % 2 >= 1)
    summary = findings_of(frames).summary
    assert (summary["usable_seconds"], summary["instruments"]) == (0, {})
    assert set(summary["mean_shares"].values()) == {None}


@pytest.mark.parametrize("rate", [0.25, 1, 2, 5, 10, 25])
def test_a_measure_is_null_below_its_rate_and_true_from_there_on(rate):
    findings = findings_of(recording([Seen(1, "hook", 0, 20)], rate=rate))
    values = findings.summary | findings.summary["instruments"]["hook"]
    too_few = {name for name, least in MIN_RATES.items() if rate < least}
    assert {name for name in MIN_RATES if values[name] is None} == too_few
    assert {name for name in MIN_RATES if name in (findings.measures.warning() or "")} == too_few
    assert values["seconds_in_view"] in (None, 20)
    assert values["entries"] in (None, 1)
    assert values["path_length"] in (None, pytest.approx(5 * 0.2, rel=0.06))


@st.composite
def sessions(draw):
    spans = draw(st.lists(st.tuples(st.integers(0, 50), st.integers(1, 30)), max_size=6))
    looks = st.tuples(st.sampled_from(KINDS[:3]), st.sampled_from([LEFT, RIGHT, (700, 300)]))
    return [
        Seen(track, kind, start / 5, (start + length) / 5, base)
        for track, (start, length) in enumerate(spans, start=1)
        for kind, base in [draw(looks)]
    ]


@given(sessions())
def test_events_and_measures_agree_whatever_was_seen(seen):
    findings = findings_of(recording(seen, 16, rate=5))
    tracks = findings.tracks.all
    assert [track.number for track in tracks] == list(range(1, len(tracks) + 1))
    for track in tracks:
        own = [each for each in events_of(findings) if each[2] == track.number]
        starts, ends = own[0::2], own[1::2]
        assert {each[1] for each in ends} == {"leaves"}
        measures = findings.measures.of_track(track)
        assert measures["entries"] == sum(each[1] == "enters" for each in starts)
        in_view = sum(end[0] - start[0] for start, end in zip(starts, ends, strict=True))
        assert measures["seconds_in_view"] == pytest.approx(in_view)


def test_memory_does_not_grow_with_the_frames(tmp_path, monkeypatch):
    monkeypatch.setattr("robustsurg_deploy.analysis.motion.MAX_POINTS", 100)

    def peak(seconds):
        path = tmp_path / "frames.jsonl"
        path.write_text("".join(map(as_line, recording([Seen(1, "hook", 0, seconds)], seconds))))
        tracemalloc.start()
        SecondPass(StoredObservations(path), DESCRIPTION).write_tables(tmp_path)
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    assert peak(50) < peak(10) + 50_000


@pytest.mark.parametrize(("tip_x", "seconds"), [(80, 0), (250, 10)])
def test_one_that_shows_only_its_end_enters_but_has_no_time_in_view(tip_x, seconds):
    findings = findings_of(recording([Seen(1, "grasper", 2, 12, base=LEFT, tip=(tip_x, 400))]))
    assert events_of(findings) == [(2, "enters", 1, "grasper"), (12, "leaves", 1, "grasper")]
    assert findings.summary["instruments"]["grasper"]["seconds_in_view"] == seconds
    assert findings.summary["seconds_with_instruments"] == seconds


def test_a_mask_that_shrinks_for_a_moment_takes_nothing_from_the_time_in_view():
    seen = [Seen(1, "hook", 2, 6), Seen(1, "hook", 6, 6.2, tip=(920, 200)), Seen(1, "hook", 6.2, 9)]
    assert findings_of(recording(seen)).summary["instruments"]["hook"]["seconds_in_view"] == 7
