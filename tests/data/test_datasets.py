import numpy as np
import PIL.Image
import pytest

from robustsurg_deploy.data.alignment import align
from robustsurg_deploy.data.datasets import open_dataset, training_images
from robustsurg_deploy.data.labels import load_label_set
from robustsurg_deploy.support.errors import InputError
from robustsurg_deploy.training.label_space import LabelSpace

IDS = np.repeat(np.uint8([[0, 1]]), 16, axis=1).repeat(16, axis=0)
CHOLECSEG8K = load_label_set("cholecseg8k").names


def save(path, pixels, mode=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    picture = PIL.Image.fromarray(pixels)
    if mode == "P":
        picture.putpalette([0, 0, 0, 255, 128, 0])
    (picture.convert(mode) if mode else picture).save(path)


def folder_dataset(root, classes, mask, mask_name="a_1.png", mode=None):
    save(root / "images/a_1.JPG", np.zeros((16, 32, 3), np.uint8))
    save(root / "masks" / mask_name, mask, mode)
    (root / "classes.yaml").write_text(classes)
    dataset = open_dataset(root)
    return dataset.read(dataset.samples[0])[1]


@pytest.mark.parametrize(
    ("classes", "mask", "name", "mode"),
    [
        ("classes: {a: 0, b: [7, 9]}", IDS * 9, "a_1.png", None),
        ("classes: {a: 0, b: 9}", IDS * 9, "a_1_mask.png", "RGBA"),
        ("classes: {a: 0, b: 900}", IDS * np.uint16(900), "a_1.png", None),
        ("classes: {a: 0, b: 1}", IDS, "a_1.png", "P"),
        ("classes: {a: '#000000', b: '#FF8000'}", IDS, "a_1.png", "P"),
        (
            "classes: {a: '#000000', b: '#ff8000'}",
            IDS[..., None] * np.uint8([255, 128, 0]),
            "a_1.bmp",
            None,
        ),
        ("classes: {a: 0, b: 255}\nthreshold: 127", IDS * 250, "a_1.jpg", None),
    ],
    ids=["index", "grey as RGBA", "16-bit", "palette", "palette by colour", "colour", "lossy"],
)
def test_every_kind_of_mask_gives_the_same_ids(tmp_path, classes, mask, name, mode):
    assert np.array_equal(folder_dataset(tmp_path, classes, mask, name, mode), IDS)


@pytest.mark.parametrize(
    ("classes", "mask", "cause"),
    [
        ("classes: {a: 0, b: 1}", IDS * 77, r"a_1\.png: unknown mask value 77"),
        ("classes: {a: 0, b: 1}", IDS[:8], r"a_1\.png: is 32x8, but its image is 32x16"),
        ("classes: {a: 0, b: 1}", IDS[..., None] * np.uint8([1, 2, 3]), "a colour mask"),
        ("classes:\n a: 0\n b: #ff0000", IDS, "in quotes"),
        ("classes: {a: [0, 0, 0], b: [255, 0, 0]}", IDS, "#rrggbb"),
        ("classes: {a: 0, b: 1}\nignor: 255", IDS, r"classes\.yaml: unknown key 'ignor'"),
    ],
)
def test_faults_name_the_file_and_the_cause(tmp_path, classes, mask, cause):
    with pytest.raises(InputError, match=cause):
        folder_dataset(tmp_path, classes, mask)


def test_cholecseg8k_layout_codes_and_split(tmp_path):
    for video in "01", "17", "27":
        stem = tmp_path / f"video{video}/video{video}_00080/frame_80_endo"
        save(stem.with_suffix(".png"), np.zeros((1, 4, 3), np.uint8))
        save(stem.with_name(f"{stem.name}_watershed_mask.png"), np.uint8([[50, 32, 255, 0]]), "RGB")
        save(stem.with_name(f"{stem.name}_mask.png"), np.uint8([[1, 2, 3, 4]]))
    dataset = open_dataset(tmp_path)
    assert [sample.split for sample in dataset.samples] == ["train", "val", "test"]
    assert dataset.read(dataset.samples[0])[1].tolist() == [[0, 9, 255, 255]]
    assert dataset.subset(videos=["1"]).videos == ["video01"]
    assert training_images(tmp_path) == [dataset.samples[0].image]
    dataset.samples[1].mask.unlink()
    with pytest.raises(InputError, match=r"frame_80_endo\.png: has no mask"):
        open_dataset(tmp_path)


@pytest.mark.parametrize(
    ("folder", "frames", "videos", "ids"),
    [
        ("cholecseg8k", 826, 15, {0, 2}),
        ("cholecseg8k-original", 1, 1, {0, 2, 10}),
        ("endoscapes", 411, 40, {0, 5}),
        ("endovis15", 80, 2, {0, 1}),
        ("polyp/kvasir", 360, 360, {0, 1}),
        ("polyp/clinicdb", 102, 102, {0, 1}),
    ],
)
def test_real_sets_open_without_a_class_file(real_data, folder, frames, videos, ids):
    dataset = open_dataset(real_data / folder)
    assert (len(dataset.samples), len(dataset.videos)) == (frames, videos)
    assert ids <= set(np.unique(dataset.read(dataset.samples[0])[1]))


def test_graspers_and_hooks_are_scored_as_tools():
    alignment = align(load_label_set("endoscapes"), CHOLECSEG8K)
    assert alignment.names == ("other", "cystic_duct", "gallbladder", "tool")
    assert alignment.from_truth[:7].tolist() == [0, 0, 0, 0, 1, 2, 3]
    assert alignment.from_model[:13].tolist() == [0, 0, 0, 0, 0, 3, 0, 0, 1, 3, 2, 0, 0]
    with pytest.raises(InputError, match="match none"):
        align(load_label_set("polyp"), CHOLECSEG8K)


def test_coarse_labels_become_sets_of_classes(real_data):
    labels = LabelSpace(CHOLECSEG8K)
    table = labels.table_for(open_dataset(real_data / "endoscapes/val"), ["cystic_duct"])
    assert labels.sets[table[6]] == {5, 9} and table[5] == 10 and table[255] == 255
    assert labels.sets[table[0]] == labels.sets[table[4]] == set(range(13)) - {5, 9, 10}
