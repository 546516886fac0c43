import numpy as np
import pytest

from robustsurg_deploy.description.architecture import SegmentationArchitecture
from robustsurg_deploy.description.classes import describe_classes
from robustsurg_deploy.description.model import ModelDescription
from robustsurg_deploy.description.naming import NameCalibration
from robustsurg_deploy.description.vocabulary import KINDS
from robustsurg_deploy.drawing.paints import chosen_paints
from robustsurg_deploy.runtime.instruments.decoder import LearntKinds
from robustsurg_deploy.runtime.instruments.naming import Namer


def described(instruments, kinds=KINDS):
    return ModelDescription(
        name="test",
        classes=describe_classes(
            ["background", *instruments], ["background"] + ["instrument"] * len(instruments)
        ),
        input_size=(64, 64),
        architecture=SegmentationArchitecture(kinds=kinds),
        naming=NameCalibration(
            temperature=2, clear_margin=6, unknown_below=0.3, stricter={"clipper": 0.6}
        ),
    )


def beliefs(**named):
    rest = (1 - sum(named.values())) / (len(KINDS) - len(named))
    return np.array([named.get(kind, rest) for kind in KINDS])


NAMER = Namer(described(["grasper", "hook"]))


@pytest.mark.parametrize(
    ("kind", "belief", "name"),
    [
        ("hook", 0.31, "hook"),
        ("hook", 0.29, "unknown"),
        ("clipper", 0.59, "unknown"),
        ("clipper", 0.61, "clipper"),
    ],
)
def test_a_name_needs_the_level_of_its_kind(kind, belief, name):
    evidence = NAMER.evidence(beliefs(**{kind: belief}), seconds=3)
    assert NAMER.name(evidence) == (name, pytest.approx(belief))


def test_a_name_that_is_held_gives_way_only_to_a_clear_lead():
    assert NAMER.name(beliefs(hook=0.4, grasper=0.5), held="hook").name == "hook"
    assert NAMER.name(beliefs(hook=0.35, grasper=0.55), held="hook").name == "grasper"
    assert NAMER.name(beliefs(hook=0.31), held="unknown").name == "unknown"


@pytest.mark.parametrize(("margin", "odds"), [(20, 9), (6, 9), (3, 3)])
def test_the_temperature_softens_the_scores_and_a_faint_head_does_so_more(margin, odds):
    learnt = LearntKinds(np.array([81, 1, 0, 0, 0, 0, 0]) / 82, margin)
    scores = NAMER.kind_scores(learnt, np.array([1.0, 0]))
    assert scores[:2] == pytest.approx([odds / (odds + 1), 1 / (odds + 1)])


def test_a_kind_without_a_class_takes_the_catch_all_or_keeps_the_networks():
    assert [NAMER.class_id(name, 2) for name in ("hook", "clipper", "unknown")] == [2, 1, 1]
    assert Namer(described(["scissors", "hook"])).class_id("clipper", 2) == 2


def test_a_class_that_is_no_learnt_kind_names_its_instruments():
    namer = Namer(described(["grasper", "stapler"]))
    scores = namer.kind_scores(LearntKinds(beliefs(clipper=0.99), 8), np.array([0.2, 0.8]))
    assert namer.name(scores) == ("stapler", pytest.approx(0.8))
    assert namer.class_id("stapler", 1) == 2


@pytest.mark.parametrize(("kinds", "names"), [(KINDS, [*KINDS, "unknown"]), ((), ["unknown"])])
def test_a_class_for_any_instrument_can_be_chosen_by_its_name(kinds, names):
    chosen = chosen_paints(described(["tool"], kinds), ["tool"])
    assert [each.info.name for each in chosen] == names
