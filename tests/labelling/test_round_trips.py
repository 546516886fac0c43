"""Our drafts through Datumaro, which CVAT uses, Label Studio's converter and supervision."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from robustsurg_deploy.data.datasets import open_dataset
from robustsurg_deploy.labelling.drafts import Draft, Region
from robustsurg_deploy.labelling.formats import WRITERS
from robustsurg_deploy.support.errors import InputError
from tests.helpers.paths import ROOT
from tests.helpers.prerequisites import require

TOOLS = Path(sys.prefix) / "labelling-tools"
SIZE = (120, 160)
COLOURS = {"liver": (185, 80, 255), "grasper": (70, 235, 255), "#11 blade": (1, 2, 3)}
NAMES = [f"rec-{tag * 10}_{time:09d}ms" for tag in "ab" for time in (40, 80)]
EMPTY = NAMES[-1]


def regions_of(name):
    """A liver with a hole, a grasper in two pieces, and a blade. Each frame has its own."""
    if name == EMPTY:
        return {}
    liver, grasper, blade = np.zeros((3, *SIZE), bool)
    liver[5:70, 5:90], liver[30:50, 30:60] = True, False
    grasper[80:110, 5:50] = grasper[80:110, 70:100] = True
    blade[10:60, 100:130] = True
    regions = {"liver": liver, "grasper": grasper, "#11 blade": blade}
    return {key: np.roll(inside, 10 * NAMES.index(name), axis=1) for key, inside in regions.items()}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    require(TOOLS.is_dir(), "needs the labelling tools: make labelling-tools")
    folder = tmp_path_factory.mktemp("round_trips")
    (folder / "truth").mkdir()
    drafts, random = [], np.random.default_rng(0)
    for name in NAMES:
        np.savez(folder / "truth" / name, **regions_of(name))
        regions = [Region(key, each, key != "liver") for key, each in regions_of(name).items()]
        drafts.append(Draft(name, random.integers(0, 256, (*SIZE, 3), np.uint8), SIZE, regions))
    for layout, write in WRITERS.items():
        write(drafts, COLOURS, folder / "drafts" / layout)
    subprocess.run(
        [sys.executable, ROOT / "tests/helpers/labelling_tools.py", folder],
        env=os.environ | {"PYTHONPATH": str(TOOLS)},
        check=True,
    )
    return folder


def read(root):
    """Each frame's classes and where they are, by the name that we gave the frame."""
    dataset, frames = open_dataset(root), {}
    for sample in dataset.samples:
        (name,) = (name for name in NAMES if name in sample.image.name)
        assert name not in frames and sample.video == name[:14]
        mask = dataset.read(sample)[1]
        frames[name] = {dataset.labels.names[n]: mask == n for n in np.unique(mask) if n}
    return frames


def assert_alike(regions, expected, least_iou):
    assert regions.keys() == expected.keys()
    for key, inside in expected.items():
        assert (regions[key] & inside).sum() / (regions[key] | inside).sum() >= least_iou, key


EXACT, TRACED = 1, 0.93  # a tool that traces a mask loses half a pixel all round


@pytest.mark.parametrize(
    ("export", "least_iou", "keeps_the_empty_frame"),
    [
        ("drafts/coco", EXACT, True),
        ("drafts/cvat", EXACT, True),
        ("drafts/yolo", EXACT, True),
        ("back/datumaro_coco_to_coco", EXACT, True),
        ("back/datumaro_coco_to_masks", EXACT, False),
        ("back/datumaro_cvat_to_coco", EXACT, True),
        ("back/datumaro_cvat_to_masks", EXACT, False),
        ("back/datumaro_coco_to_xml", EXACT, True),
        ("back/datumaro_cvat_to_xml", EXACT, True),
        ("back/datumaro_coco_to_meta", EXACT, False),
        ("back/datumaro_cvat_to_meta", EXACT, False),
        ("back/supervision_flat", TRACED, True),
        ("back/supervision_annotations", TRACED, True),
        ("back/studio_json_min", EXACT, False),
        ("back/brush_json_min", EXACT, False),
        ("back/supervision_coco", TRACED, True),
        ("back/supervision_yolo", TRACED, True),
        ("back/supervision_labelme", TRACED, True),
        ("back/studio_coco", EXACT, False),
        ("back/studio_yolo", EXACT, False),
        ("back/studio_json", EXACT, False),
        ("back/brush_json", EXACT, False),
        ("back/turned_coco", EXACT, False),
        ("back/turned_yolo", EXACT, False),
    ],
)
def test_every_frame_comes_back_once_as_it_was(
    folder, caplog, export, least_iou, keeps_the_empty_frame
):
    frames = read(folder / export)
    assert sorted(frames) == (NAMES if keeps_the_empty_frame else NAMES[:-1])
    assert keeps_the_empty_frame or ("left out" in caplog.text and EMPTY in caplog.text)
    for name, regions in frames.items():
        assert_alike(regions, regions_of(name), least_iou)


@pytest.mark.parametrize("kind", ["coco", "yolo", "json"])
def test_an_outline_deleted_in_label_studio_is_gone_although_its_box_stays(folder, kind):
    expected = {key: each for key, each in regions_of(NAMES[0]).items() if key != "grasper"}
    assert_alike(read(folder / f"back/deleted_{kind}")[NAMES[0]], expected, EXACT)


@pytest.mark.parametrize("kind", ["coco", "yolo", "json"])
def test_a_task_with_only_our_draft_and_a_skipped_one_are_left_out(folder, caplog, kind):
    assert list(read(folder / f"back/unopened_{kind}")) == [NAMES[2]]
    assert NAMES[0] in caplog.text
    assert kind != "json" or NAMES[1] in caplog.text  # the other exports omit a skipped task


def test_brush_labels_lose_their_holes_or_all_in_label_studios_coco(folder):
    expected = regions_of(NAMES[0])
    expected["liver"][30:50, 30:60] = True
    assert_alike(read(folder / "back/brush_brush_to_coco")[NAMES[0]], expected, TRACED)


@pytest.mark.parametrize(
    ("export", "cause"),
    [
        ("brush_coco", "drops brush labels and ellipses; export as JSON"),
        ("brush_yolo", "drops brush labels and ellipses; export as JSON"),
        ("datumaro_coco_to_panoptic", "is panoptic"),
    ],
)
def test_an_export_without_our_kind_of_outlines_says_which_to_choose(folder, export, cause):
    with pytest.raises(InputError, match=cause):
        open_dataset(folder / "back" / export)


def test_an_ellipse_from_datumaro(folder):
    dataset = open_dataset(folder / "back/datumaro_ellipse")
    assert dataset.read(dataset.samples[0])[1].sum() == pytest.approx(np.pi * 40 * 20, rel=0.02)
