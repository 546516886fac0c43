"""What labelling tools export, and public sets as published."""

import json
import shutil

import numpy as np
import PIL.Image
import pytest
from hypothesis import given
from hypothesis import strategies as st

from robustsurg_deploy.data import outlines
from robustsurg_deploy.data.alignment import align
from robustsurg_deploy.data.datasets import open_dataset
from robustsurg_deploy.data.labels import LabelSet, load_label_set
from robustsurg_deploy.support.errors import InputError

SIZE = (20, 40)
EXPECTED = np.zeros(SIZE, np.uint8)
EXPECTED[:, :20], EXPECTED[5:10, 10:30] = 1, 2
LIVER, TOOL = [0, 0, 20, 0, 20, 20, 0, 20], [10, 5, 30, 5, 30, 10, 10, 10]
LITE = load_label_set("cholecseg8k").names


def put(path, content=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, str):  # as Notepad saves it
        path.write_text(content, "utf-8-sig", newline="\r\n")
    else:
        PIL.Image.fromarray(np.zeros((*SIZE, 3), np.uint8) if content is None else content).save(
            path
        )


def coco(root, tool=(TOOL,), name="case1_f0001.png", stated=None):
    put(root / "images" / name)
    content = {
        "images": [{"id": 5, "file_name": stated or name}],
        "categories": [{"id": 3, "name": "Liver"}, {"id": 9, "name": "tool"}],
        "annotations": [
            {"image_id": 5, "category_id": 9, "segmentation": tool},
            {"image_id": 5, "category_id": 3, "segmentation": [LIVER]},
        ],
    }
    put(root / "annotations/instances_default.json", json.dumps(content))


def coco_counts(root):
    changes = np.flatnonzero(np.diff(EXPECTED.T.ravel() == 2)) + 1
    coco(root, {"size": SIZE, "counts": np.diff([0, *changes, EXPECTED.size]).tolist()})


def coco_packed(root):
    coco(root, outlines.to_run_lengths(EXPECTED)[2])


def label_studio(root):
    coco(root, name="0a1b2c3d-case1_f0001.png", stated="..\\upload\\7\\0a1b2c3d-case1_f0001.png")


def cvat(root):
    put(
        root / "labelmap.txt",
        "# label:color_rgb:parts:actions\nLiver:1,2,3::\nbackground:0,0,0::\ntool:9,9,9::\n",
    )
    put(root / "JPEGImages/case1_f0001.jpg")
    put(
        root / "SegmentationClass/case1_f0001.png",
        np.uint8([[0, 0, 0], [1, 2, 3], [9, 9, 9]])[EXPECTED],
    )
    put(root / "SegmentationObject/case1_f0001.png")


def yolo(root, names=("data.yaml", "names: {0: Liver, 1: tool}")):
    put(root / "images/train/case1_f0001.jpg")
    shares = [" ".join(map(str, np.divide(each, [40, 20] * 4))) for each in (TOOL, LIVER)]
    put(root / "labels/train/case1_f0001.txt", f"1 {shares[0]}\n\n0 {shares[1]}")
    put(root / names[0], names[1])


def yolo_with_a_list(root):
    yolo(root, ("classes.txt", "Liver\ntool\n"))


@pytest.mark.parametrize("zipped", [False, True])
@pytest.mark.parametrize(
    "write", [coco, coco_counts, coco_packed, label_studio, cvat, yolo, yolo_with_a_list]
)
def test_every_export_gives_the_same_classes_video_and_mask(tmp_path, write, zipped):
    write(root := tmp_path / "outer/export")
    if zipped:
        root = tmp_path / shutil.make_archive(tmp_path / "task", "zip", tmp_path / "outer")
    dataset = open_dataset(root)
    assert (dataset.labels.names, dataset.videos) == (("background", "Liver", "tool"), ["case1"])
    assert np.array_equal(dataset.read(dataset.samples[0])[1], EXPECTED)


@pytest.mark.parametrize(
    ("write", "path", "content", "cause"),
    [
        (coco, "annotations/instances_default.json", '{"images": [', "cannot be read as JSON"),
        (coco, "images/case1_f0001.png", None, "export with images"),
        (lambda root: coco(root, []), "none", "", "a box with no outline"),
        (
            lambda root: coco(root, {"size": [5, 5], "counts": [25]}),
            "none",
            "",
            "run lengths of the size",
        ),
        (cvat, "JPEGImages/case1_f0001.jpg", None, "Save images"),
        (cvat, "labelmap.txt", "Liver:1,2,3::", "#090909 is not in labelmap"),
        (yolo, "data.yaml", None, "names its classes"),
        (yolo, "labels/train/case1_f0001.txt", "7 0 0 1 0 1 1", "no class 7"),
        (yolo, "labels/train/case1_f0001.txt", "1 0 0 40 0 40 20", "from 0 to 1"),
    ],
)
def test_faults_name_their_cause(tmp_path, write, path, content, cause):
    write(tmp_path)
    (tmp_path / path).unlink() if content is None else put(tmp_path / path, content)
    with pytest.raises(InputError, match=cause):
        dataset = open_dataset(tmp_path)
        dataset.read(dataset.samples[0])


def read_all(root):
    dataset = open_dataset(root)
    return [(s.video, s.split, np.unique(dataset.read(s)[1]).tolist()) for s in dataset.samples]


def test_endoscapes_as_published(tmp_path):
    for name in "train_seg/5_100.jpg", "val_seg/7_25.jpg", "train/5_125.jpg":
        put(tmp_path / name)
    for name in "5_100", "7_25":
        put(tmp_path / f"semseg/{name}.png", np.dstack([EXPECTED * 3] * 3))
    assert read_all(tmp_path) == [("5", "train", [0, 3, 6]), ("7", "val", [0, 3, 6])]


def test_robust_mis_as_published(tmp_path):
    for name in "Training/Proctocolectomy/1/1500", "Testing/Stage_3/Sigmoid/2/3000":
        put(tmp_path / name / "raw.png")
    put(tmp_path / "Training/Proctocolectomy/1/1500/instrument_instances.png", EXPECTED)
    assert read_all(tmp_path) == [
        ("Sigmoid/2", "test", [0]),
        ("Proctocolectomy/1", "train", [0, 1]),
    ]


def test_cataract1k_as_published(tmp_path):
    case = tmp_path / "Annotations/Images-and-Supervisely-Annotations/case_5013"
    put(case / "img/case5013_01.png")
    shapes = {"Slit Knife": TOOL, "cornea1": LIVER}
    objects = [
        {"classTitle": k, "points": {"exterior": np.reshape(v, (4, 2)).tolist()}}
        for k, v in shapes.items()
    ]
    put(case / "ann/case5013_01.png.json", json.dumps({"objects": objects}))
    dataset = open_dataset(tmp_path)
    assert dataset.videos == ["case_5013"]
    assert np.array_equal(dataset.read(dataset.samples[0])[1], np.uint8([0, 1, 3])[EXPECTED])


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(0, 9)), min_size=1, max_size=60))
def test_polygons_keep_holes_and_islands(cells):
    inside = np.zeros((10, 10), bool)
    inside[tuple(np.transpose(cells))] = True
    inside = inside.repeat(12, axis=0).repeat(12, axis=1)
    polygons = outlines.trace_polygons(inside)
    for version in polygons, [outlines.sewn(polygons)]:
        assert (
            outlines.fill_polygons(version, inside.shape) != inside
        ).sum() <= 0.05 * inside.sum()


def named(*names):
    return LabelSet(classes={name: index for index, name in enumerate(names)})


def test_classes_match_by_role_and_one_that_cannot_is_left_out_and_named():
    alignment = align(named("background", "Tool", "Gall Bladder", "clip"), LITE)
    assert (alignment.names, alignment.left_out) == (
        ("background", "Tool", "Gall Bladder"),
        ("clip",),
    )
    assert alignment.from_model[:13].tolist() == [0, 0, 0, 0, 0, 1, 0, 0, 0, 1, 2, 0, 0]
    assert alignment.from_truth[:4].tolist() == [0, 1, 2, 255]
    kinds = named("background", "grasper", "hook", "scissors")
    assert align(kinds, LITE).names == ("background", "grasper + scissors", "hook")
    assert align(kinds, ["background", "tool"]).names == ("background", "grasper + hook + scissors")
