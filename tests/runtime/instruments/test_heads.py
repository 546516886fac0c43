"""What the network's maps of kinds and heads add to the shape of a mask."""

import cv2
import numpy as np
import pytest

from robustsurg_deploy.backends.protocol import NetworkOutputs
from robustsurg_deploy.description.naming import NameCalibration
from robustsurg_deploy.description.vocabulary import KINDS
from robustsurg_deploy.runtime.instruments.finder import Finder
from robustsurg_deploy.runtime.instruments.listing import instruments_of_frame
from robustsurg_deploy.runtime.upsampling import FineMask
from robustsurg_deploy.scope.geometry import Box, Scope

SIZE = (56, 80)


@pytest.fixture
def found_in(segmenter):
    description = segmenter.description.model_copy(update={"naming": NameCalibration()})

    def find(*rods):
        """Each rod is a kind, two ends in cells, a width, and whether its second end is a head."""
        logits, kinds = np.zeros((13, *SIZE), np.float32), np.zeros((7, *SIZE), np.float32)
        heat, offsets = np.full(SIZE, -6, np.float32), np.zeros((2, *SIZE), np.float32)
        logits[0], cells = 4, np.indices(SIZE)[::-1]
        for kind, rear, end, width, has_head in rods:
            on = cv2.line(np.zeros(SIZE, np.uint8), rear, end, 1, width) > 0
            to_end = np.reshape(end, (2, 1, 1)) - cells
            logits[5, on], kinds[:, on] = 12, 5 * np.eye(7)[KINDS.index(kind), :, None]
            offsets[:, on] = to_end[:, on] / [[80], [56]]
            heat = np.maximum(heat, 2 - np.hypot(*to_end, dtype=np.float32)) if has_head else heat
        outputs = NetworkOutputs(
            logits=logits[None], kinds=kinds[None], heads=heat[None, None], offsets=offsets[None]
        )
        mask = FineMask(logits, Scope(Box(0, 0, *SIZE)), SIZE)
        found = instruments_of_frame(Finder(description), outputs, mask)
        return sorted(each.name for each in found)

    return find


def test_two_that_look_like_one_rod_are_parted_by_their_heads(found_in):
    rods = ("hook", (0, 28), (36, 28), 10, True), ("clipper", (79, 28), (43, 28), 10, True)
    assert found_in(*rods) == ["clipper", "hook"]


def test_a_patch_of_a_shaft_that_votes_for_another_head_is_no_instrument(found_in):
    shaft, patch = ("grasper", (0, 28), (60, 28), 12, True), ("hook", (0, 28), (25, 28), 4, True)
    assert len(found_in(shaft, patch)) == 1


def test_jaws_with_a_head_each_are_one_instrument(found_in):
    jaws = [("scissors", (30, 28), (46, 28 + side * 7), 4, True) for side in (-1, 1)]
    assert found_in(("scissors", (0, 28), (30, 28), 4, False), *jaws) == ["scissors"]


def test_the_pieces_of_a_bag_are_one_bag(found_in):
    pieces = [("specimen_bag", (x, y), (x + 4, y), 12, True) for x, y in [(20, 15), (55, 40)]]
    assert found_in(*pieces) == ["specimen_bag"]


def test_a_grasper_is_parted_from_the_bag_that_it_holds(found_in):
    bag = "specimen_bag", (45, 28), (50, 28), 30, True
    assert found_in(bag, ("grasper", (0, 28), (32, 28), 6, True)) == ["grasper", "specimen_bag"]


def test_a_shaft_from_the_rim_needs_more_to_be_a_bag_than_a_rod_adrift_does(found_in):
    assert found_in(("specimen_bag", (22, 28), (52, 28), 8, True)) == ["specimen_bag"]
    assert found_in(("specimen_bag", (0, 28), (30, 28), 8, True)) == ["unknown"]


def test_two_heads_in_one_line_are_not_joined_across_the_gap(found_in):
    rods = ("hook", (79, 28), (48, 28), 10, True), ("grasper", (8, 28), (26, 28), 8, True)
    assert found_in(*rods) == ["grasper", "hook"]


def test_without_a_head_a_shaft_counts_and_a_trocars_wall_does_not(found_in):
    assert found_in(("grasper", (0, 20), (79, 30), 6, False)) == ["grasper"]
    assert found_in(("hook", (0, 55), (79, 55), 60, False)) == []
