"""Stated splits are kept, no video is on both sides, and split.json names nothing."""

import json
import shutil
import zlib
from pathlib import Path

import numpy as np
import PIL.Image
import pytest

from robustsurg_deploy.data.datasets import open_dataset
from robustsurg_deploy.data.likeness import near_copies
from robustsurg_deploy.data.origins import video_named_in
from robustsurg_deploy.data.split_files import (
    apply_split,
    is_same_split,
    marks_of_videos,
    split_record,
)
from robustsurg_deploy.support.errors import InputError
from robustsurg_deploy.training.recipe import SegmentationRecipe
from robustsurg_deploy.training.segmentation.plan import plan_run
from robustsurg_deploy.training.segmentation.start import start_check

WANTED = {"a": "val", "b": "test", "c": "train", "d": "train"}


def put(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def picture(path, scene, gain=1):
    cells = np.random.default_rng(zlib.crc32(scene.encode())).integers(60, 200, (24, 32, 3))
    path.parent.mkdir(parents=True, exist_ok=True)
    PIL.Image.fromarray(np.uint8(cells * gain)).resize((64, 48)).save(path)


def yolo(root, names, settings=""):
    for name in names:
        picture(root / f"images/{name}.png", name)
        put(root / f"labels/{name}.txt", "0 0 0 .5 0 .5 .5")
    put(root / "data.yaml", f"names: [liver]\n{settings}")
    return root


def coco(file, folder, names):
    for name in names:
        picture(folder / name, f"{folder.name}/{name}")
    images = [{"id": n, "file_name": name} for n, name in enumerate(names)]
    shape = {"category_id": 1, "segmentation": [[0, 0, 30, 0, 30, 30]]}
    shapes = [shape | {"image_id": n} for n in range(len(names))]
    categories = [{"id": 1, "name": "liver"}]
    put(file, json.dumps({"images": images, "annotations": shapes, "categories": categories}))


def checked(root, **data):
    """As a run splits it."""
    check = start_check(SegmentationRecipe(name="a", data=data), root)
    check.finish(allow_shared=False, shown=False)
    return check.dataset


def sides(dataset):
    return {sample.image.stem[0]: sample.split for sample in dataset.samples}


def recordings(root):
    dataset, groups = checked(root), {}
    for sample in dataset.samples:
        groups.setdefault(dataset.recording_of(sample.video), set()).add(sample.image.stem)
    return sorted(map(sorted, groups.values()))


@pytest.mark.parametrize(
    "settings",
    [
        "train: [images/c, images/d]\nval: images/a\ntest: images/b/",
        "path: /elsewhere/set\ntrain: images\nval: ./images/a\ntest: ../images/b",
        "path: C:\\sets\\one\ntrain: [images\\c, images\\d]\nvalid: images\\a\ntest: images\\b",
    ],
)
def test_folders_in_data_yaml(tmp_path, settings):
    assert sides(checked(yolo(tmp_path, [f"{v}/{v}_1" for v in WANTED], settings))) == WANTED


@pytest.mark.parametrize("line", ["./images/{}_1.png", "data\\images\\{}_1.PNG", "{}_1", "{}"])
@pytest.mark.parametrize("named", [True, False])
def test_lists_of_frames(tmp_path, line, named):
    lists = {"train": "one", "val": "two", "test": "three"} if named else {}
    yolo(tmp_path, [f"{v}_1" for v in WANTED], "".join(f"{s}: {n}.txt\n" for s, n in lists.items()))
    for split in "train", "val", "test":
        lines = [line.format(video) for video in WANTED if WANTED[video] == split]
        put(tmp_path / f"{lists.get(split, split)}.txt", "\n".join(lines))
    assert sides(checked(tmp_path)) == WANTED


def test_a_test_split_alone_never_trains(tmp_path):
    yolo(tmp_path, [f"{v}_1" for v in WANTED], "train: images\nval: images")
    put(tmp_path / "split.json", '{"test": ["b"]}')
    found = sides(checked(tmp_path))
    assert found.pop("b") == "test" and sorted(found.values()) == ["train", "train", "val"]


def test_a_stated_split_that_is_not_there_is_refused(tmp_path):
    yolo(tmp_path, [f"{v}_1" for v in WANTED], "train: images\ntest: held.txt")
    with pytest.raises(InputError, match=r"data\.yaml: none of the frames is in held\.txt"):
        open_dataset(tmp_path)


def test_a_coco_file_holds_out_frames_wherever_they_lie(tmp_path):
    for subset, videos in ("train2017", "cd"), ("val2017", "a"), ("Test", "b"):
        file = tmp_path / f"my test/instances_{subset}.json"
        coco(file, tmp_path / "train", [f"{video}_1.png" for video in videos])
    assert sides(checked(tmp_path)) == WANTED


@pytest.mark.parametrize(
    "name",
    [
        *("case7_120", "case7_f0120", "case7_00_01_20", "case7_01_20", "case7-00.01.20.500"),
        *("case7_1h02m03s", "case7_12.5s", "case7_00080_frame_100", "case7_120 (1)"),
        *("case7_120_aug_2", "case7_120_png.rf.0a1b", "0a1b2c3d-1a2b3c4d-case7_120"),
    ],
)
def test_a_name_shows_its_video(name):
    assert video_named_in(name) == "case7"


@pytest.mark.parametrize(
    "groups",
    [
        [["doe_00_59_59", "doe_01_00_00"], ["roe_00_59_59"]],
        [["case_7_1", "case_7_2"], ["case_8_1"]],
        [["op_2024_01_15_1", "op_2024_01_15_2"], ["op_2024_01_16_1"]],
        [["a.mp4#t=1.5", "a.mp4#t=2.5"], ["b.mp4#t=1.5"]],
        [["a_part1_1", "a_part2_1"], ["b_1", "b_left_1"]],
        [["frames/a_1", "frames/a_2"], ["frames/b_1"]],
        [["batch1/a_1", "batch2/a_2"], ["batch3/b_1"]],
        [["doe/left_1"], ["roe/left_1"]],
        [["frame_000000", "frame_000001"], ["frame_000000_1", "frame_000001_1"]],
        [["1", "IMG_2", "frame_3"], ["a_1"]],
    ],
    ids=lambda groups: groups[0][0],
)
def test_frames_are_grouped(tmp_path, groups):
    yolo(tmp_path, [name for group in groups for name in group])
    assert recordings(tmp_path) == sorted(sorted(Path(n).name for n in g) for g in groups)


@pytest.mark.parametrize(
    "names",
    [
        ["1", "2", "3"],
        ["frame_000000", "frame_000001", "frame_000000_1"],  # whose is frame_000001?
        [f"x{n}y-{n}" for n in range(10)],
    ],
)
def test_names_that_do_not_settle_it_are_refused(tmp_path, names):
    with pytest.raises(InputError, match=r"no video is left.*video_pattern.*stills: true"):
        checked(yolo(tmp_path, names))
    put(tmp_path / "classes.yaml", "stills: true")
    assert len(recordings(tmp_path)) == len(names)


def test_the_way_to_say_it_works_for_an_export(tmp_path):
    names = [f"{n}{video}.png" for video in "ab" for n in range(2)]
    coco(tmp_path / "annotations/instances_default.json", tmp_path / "images/default", names)
    put(tmp_path / "classes.yaml", r"video_pattern: \d(\w)")
    assert recordings(tmp_path) == [["0a", "1a"], ["0b", "1b"]]


def test_roboflows_copies_of_a_still_stay_together(tmp_path):
    yolo(tmp_path, [f"{n}_png.rf.{copy}" for n in "12" for copy in "ab"])
    put(tmp_path / "classes.yaml", "stills: true")
    assert recordings(tmp_path) == [[f"{n}_png.rf.a", f"{n}_png.rf.b"] for n in "12"]


def test_subsets_are_two_videos_only_if_their_numbers_start_again(tmp_path):
    assert checked(yolo(tmp_path / "a", ["train/frame_1", "val/frame_1"]))
    with pytest.raises(InputError, match="videos in more than one split: frame; keep each"):
        checked(yolo(tmp_path / "b", ["train/frame_1", "val/frame_2"]))


def test_pictures_overrule_names(tmp_path):
    picture(yolo(tmp_path / "a", ["a_1", "b_1", "c_1"]) / "images/c_1.png", "a_1", gain=0.7)
    assert recordings(tmp_path / "a") == [["a_1", "c_1"], ["b_1"]]
    stated = yolo(tmp_path / "b", ["train/1", "val/2", "test/3"])
    assert checked(stated)
    picture(stated / "images/test/3.png", "train/1", gain=1.2)
    with pytest.raises(InputError, match="videos in more than one split"):
        checked(stated)


def test_frames_of_a_real_clip_are_found_under_doubtful_names(tmp_path, real_data):
    yolo(tmp_path, ["doe_01_59", "doe_02_00", "doe_03_00"])
    first, second = (sorted(real_data.glob(f"cholecseg8k/video{n}/*/*_endo.*")) for n in (17, 52))
    for name, frame in ("01_59", first[0]), ("02_00", first[2]), ("03_00", second[0]):
        PIL.Image.open(frame).save(tmp_path / f"images/doe_{name}.png")
    assert recordings(tmp_path) == [["doe_01_59", "doe_02_00"], ["doe_03_00"]]


def test_a_recipe_can_hold_out_a_video_by_its_mark(tmp_path):
    dataset = open_dataset(yolo(tmp_path, ["a_1", "a_2", "b_1", "c_1"]))
    marks = marks_of_videos(dataset.subset(videos=["a"]))
    assert checked(tmp_path, validation_videos=marks).subset("val").videos == ["a"]


def test_real_near_copies_are_of_one_operation(real_data):
    clips = [sorted(video.glob("*/*_endo.*"))[:4] for video in real_data.glob("cholecseg8k/*/")]
    paths = [path for clip in clips for path in clip]
    pairs = [(paths[a].parts[-3], paths[b].parts[-3]) for a, b, _ in near_copies(paths)]
    assert all(first == second for first, second in pairs) and len(set(pairs)) >= 12
    same_screen = sorted(real_data.glob("intermountain/*/*_0.jpg"))
    assert len(same_screen) > 3 and not list(near_copies(same_screen))


def test_nothing_that_a_run_keeps_names_a_file_or_a_folder(tmp_path):
    folder = yolo(tmp_path / "Doe_Jane", ["Doe_Ann/Doe_1", "Doe_Bea/Doe_1", "Doe_Cy/Doe_1"])
    put(folder / "classes.yaml", "classes: {background: 0, liver: 1}")
    archive = Path(shutil.make_archive(folder, "zip", folder))
    plan = plan_run(SegmentationRecipe(name="a"), archive)
    assert "Doe" not in json.dumps(plan.split) + plan.description.model_dump_json()
    moved = open_dataset(folder.rename(tmp_path / "moved"))
    assert is_same_split(moved, plan.split)
    assert split_record(apply_split(moved, plan.split)) == plan.split


@pytest.mark.parametrize(
    ("names", "videos"),
    [
        (["a_00_01_20", "b_00_01_20"], ["a_00_01", "b_00_01"]),
        (["a_png.rf.1", "b_png.rf.2"], ["images/a_png.rf.1", "images/b_png.rf.2"]),
        (["a_1", "b_1"], ["images/a_1", "images/b_1"]),
        (["train2017/a_1", "val2017/b_1"], ["train2017", "val2017"]),
    ],
)
def test_the_names_of_earlier_releases_still_give_their_split(tmp_path, names, videos):
    dataset, split = open_dataset(yolo(tmp_path, names)), {"val": videos[:1], "train": videos[1:]}
    assert is_same_split(dataset, split)
    assert sides(apply_split(dataset, split)) == {"a": "val", "b": "train"}
