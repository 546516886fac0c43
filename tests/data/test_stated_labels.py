"""What a label file states is honoured or refused, and every label and picture has its partner."""

import base64
import io
import json
import zipfile

import numpy as np
import PIL.Image
import pytest
from hypothesis import given
from hypothesis.extra.numpy import arrays
from pycocotools import mask as pycocotools

from robustsurg_deploy.data.datasets import open_dataset
from robustsurg_deploy.data.outlines import from_run_lengths
from robustsurg_deploy.labelling.drafts import Draft, Region
from robustsurg_deploy.labelling.formats import WRITERS
from robustsurg_deploy.support.errors import InputError

SIZE = (20, 40)
TRIANGLE = "0 0.0 0.0 1.0 0.0 1.0 1.0"


def box(left, top, right, bottom):
    return [left, top, right, top, right, bottom, left, bottom]


def put(path, content=None, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, dict | list):
        content = json.dumps(content)
    if isinstance(content, str):
        path.write_text(content, "utf-8")
    else:
        pixels = np.zeros((*SIZE, 3), np.uint8) if content is None else content
        PIL.Image.fromarray(pixels).save(path, **options)


def masks(root):
    dataset = open_dataset(root)
    return dataset.labels.names, {s.image.name: dataset.read(s)[1] for s in dataset.samples}


def areas(root):
    """Of the first frame."""
    names, frames = masks(root)
    ids, counts = np.unique(next(iter(frames.values())), return_counts=True)
    named = dict(enumerate(names)) | {255: "unlabelled"}
    return {named[n]: count for n, count in zip(ids, counts, strict=True) if n}


def coco(root, *shapes, image=None, classes=("liver", "grasper", "background"), **more):
    put(root / "op_1.jpg")
    content = {
        "images": [{"id": 1, "file_name": "op_1.jpg", "height": 20, "width": 40} | (image or {})],
        "categories": [{"id": n, "name": name} for n, name in enumerate(classes)],
        "annotations": [{"image_id": 1, "category_id": 0} | each for each in shapes],
    }
    put(root / "labels_my-project.json", content | more)


def outline(*corners, category=0):
    return {"segmentation": [box(*corners)], "category_id": category}


SQUARE = outline(0, 0, 10, 10)
LEFT_HALF = {"segmentation": {"size": [40, 80], "counts": [0, 1600, 1600]}}
DOUBLED = {"height": 40, "width": 80}


@pytest.mark.parametrize(
    ("shapes", "image", "expected"),
    [
        ([outline(40, 20, 80, 40)], DOUBLED, {"liver": 200}),
        ([LEFT_HALF], DOUBLED, {"liver": 400}),
        ([SQUARE], {"height": None, "width": 0}, {"liver": 100}),
        ([SQUARE | {"image_id": "1", "category_id": 0.0}], None, {"liver": 100}),
        ([{"segmentation": box(0, 0, 10, 10)}], None, {"liver": 100}),
        ([SQUARE, {"segmentation": [], "bbox": [0, 0, 11, 12]}], None, {"liver": 100}),
        ([SQUARE, {"bbox": [0, 0, 10, 10], "category_id": 1}], None, {"liver": 100}),
        ([SQUARE, outline(0, 0, 5, 5) | {"ignore": 1}], None, {"liver": 75, "unlabelled": 25}),
        (
            [outline(0, 0, 10, 10, category=1), outline(2, 2, 4, 4, category=2)],
            None,
            {"grasper": 96},
        ),
        ([SQUARE, outline(0, 0, 40, 20, category=2)], None, {"liver": 100}),
        ([SQUARE], {"file_name": "C:\\frames\\0a1b2c3d__0a1b2c3d-OP_1.JPG"}, {"liver": 100}),
        ([SQUARE], {"file_name": "/data/local-files/?d=frames%2Fop%201.jpg"}, {"liver": 100}),
    ],
)
def test_coco_is_honoured(tmp_path, shapes, image, expected):
    coco(tmp_path, *shapes, image=image)
    assert areas(tmp_path) == expected


def runs(counts):
    return {"segmentation": {"size": SIZE, "counts": counts}}


@pytest.mark.parametrize(
    ("shapes", "image", "cause"),
    [
        ([SQUARE], {"width": 20}, "drawn on 20x20, but the picture is 40x20"),
        ([SQUARE], {"width": 20, "height": 40}, "drawn on 20x40"),
        ([runs([5, 5])], None, "do not add up"),
        ([runs([5, 5000])], None, "do not add up"),
        ([runs([900, -100])], None, "do not add up"),
        ([runs("55")], None, "do not add up"),
        ([runs("5 5")], None, "damaged"),
        ([SQUARE | {"image_id": 2}], None, "image_id 2, which is not listed"),
        ([SQUARE | {"category_id": 7}], None, "category_id 7, which is not listed"),
        ([{"segmentation": [[1, 1, 9, 9]]}], None, "fewer than three corners"),
        ([{"segmentation": [[1, 1, 9, 9, 1, 9, 3]]}], None, "odd count"),
        ([outline(0, 0, float("nan"), 5)], None, "not a number"),
        ([SQUARE, {"bbox": [0, 0, 9, float("inf")]}], None, "box has a corner that is not"),
        ([SQUARE], {"width": 400_000, "height": 200_000}, "size that is stated for"),
        ([outline(0.1, 0.1, 0.5, 0.5)], None, "must be in pixels"),
        ([outline(50, 0, 60, 10)], None, "wholly outside"),
        ([{"bbox": [0, 0, 5, 5]}], None, "each annotation is a box"),
        ([SQUARE, {"bbox": [20, 0, 9, 9]}], None, "op_1.jpg: 'liver' is a box with no outline"),
        ([SQUARE, {"bbox": [0, 0, 9, 9], "keypoints": [1, 1, 2]}], None, "a point"),
    ],
)
def test_coco_is_refused(tmp_path, shapes, image, cause):
    coco(tmp_path, *shapes, image=image)
    with pytest.raises(InputError, match=cause):
        masks(tmp_path)


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
def test_outlines_follow_a_picture_that_exif_turns(tmp_path, orientation):
    exif, stored = PIL.Image.Exif(), np.zeros((*SIZE, 3), np.uint8)
    exif[274], stored[:10, :10] = orientation, 255
    coco(tmp_path, SQUARE)
    put(tmp_path / "op_1.jpg", stored, exif=exif)
    dataset = open_dataset(tmp_path)
    image, mask = dataset.read(dataset.samples[0])
    assert mask.shape == (40, 20) and np.array_equal(mask > 0, image[..., 0] > 127)

    coco(tmp_path, SQUARE, image={"height": 40, "width": 20})  # drawn on the upright picture
    put(tmp_path / "op_1.jpg", stored, exif=exif)
    assert masks(tmp_path)[1]["op_1.jpg"][:10, :10].all()


@given(arrays(bool, (7, 9)))
def test_packed_run_lengths_are_read_as_pycocotools_packs_them(cells):
    inside = cells.repeat(30, axis=0).repeat(9, axis=1)
    packed = pycocotools.encode(np.asfortranarray(inside, np.uint8))
    packed["counts"] = packed["counts"].decode()
    assert np.array_equal(from_run_lengths(packed, inside.shape), inside)


def test_the_tools_own_categories_are_no_classes(tmp_path):
    categories = [
        {"id": 0, "name": "liver", "supercategory": "my-project"},
        {"id": 1, "name": "my-project", "supercategory": "none"},
        {"id": 2, "name": "_background_", "supercategory": None},
    ]
    coco(tmp_path, SQUARE, categories=categories)
    assert masks(tmp_path)[0] == ("background", "liver")


def test_a_name_that_fits_two_pictures_or_two_entries_is_refused(tmp_path):
    entry = {"id": 1, "file_name": "op_1.jpg"}
    for second, cause in (
        ({"id": "1", "file_name": "op_2.jpg"}, "two images have the id 1"),
        ({"id": 2, "file_name": "op_1.jpg"}, "labelled twice"),
    ):
        coco(tmp_path, SQUARE, images=[entry, second])
        with pytest.raises(InputError, match=cause):
            masks(tmp_path)
    coco(tmp_path, SQUARE)
    (tmp_path / "op_1.jpg").unlink()
    for folder in "ab":
        put(tmp_path / folder / "op_1.jpg")
    with pytest.raises(InputError, match="could be"):
        masks(tmp_path)


def test_a_picture_that_coco_does_not_list_is_named(tmp_path, caplog):
    coco(tmp_path, SQUARE)
    put(tmp_path / "op_2.jpg")
    assert list(masks(tmp_path)[1]) == ["op_1.jpg"]
    assert "left out, for having no labels: op_2.jpg" in caplog.text


def yolo(root, names="names: [liver]", label="op_1.txt", lines=TRIANGLE):
    put(root / "images/op_1.jpg")
    put(root / "labels" / label, lines)
    put(root / ("data.yaml" if ":" in names else "classes.txt"), names)


@pytest.mark.parametrize("label", ["op_1.jpg.txt", "op_1.TXT", "OP_1.txt", "0a1b2c3d-op_1.txt"])
def test_a_yolo_label_finds_its_picture(tmp_path, label):
    yolo(tmp_path, label=label, lines=f"{TRIANGLE} 17")  # with a track's number
    put(tmp_path / "labels/classes.txt", "liver")
    assert areas(tmp_path) == {"liver": pytest.approx(400, abs=20)}


def test_yolo_pictures_without_a_file_are_named(tmp_path, caplog):
    yolo(tmp_path)
    put(tmp_path / "images/op_2.jpg")
    put(tmp_path / "images/later/op_3.jpg")
    frames = masks(tmp_path)[1]
    assert list(frames) == ["op_1.jpg", "op_2.jpg"] and not frames["op_2.jpg"].any()
    left_out, empty = caplog.messages
    assert "left out" in left_out and "op_3.jpg" in left_out
    assert "all background" in empty and "op_2.jpg" in empty


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("names: liver, clip", ("liver", "clip")),
        ("names: [no, null, 010, 1.10]", ("no", "null", "010", "1.10")),
        ("names: {5: clip, '0': liver}", ("liver", "clip")),
        ("liver\nclip\n\n", ("liver", "clip")),
    ],
)
def test_yolo_names_are_read_as_typed(tmp_path, names, expected):
    yolo(tmp_path, names)
    assert masks(tmp_path)[0] == ("background", *expected)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"names": "names: liver"}, "write the names as a list"),
        ({"names": "names: [[liver]]"}, "write the names as a list"),
        ({"names": "names: [liver, '']"}, "class 2 of 2 has no name"),
        ({"names": "names:\n  0: liver\n  1:"}, "class 2 of 2 has no name"),
        ({"names": "liver\n\nclip"}, "class 2 of 3 has no name"),
        ({"names": "names: [liver]\nnc: 2"}, "nc is 2"),
        ({"names": "names: [liver]\nkpt_shape: [2, 2]"}, "key points"),
        ({"label": "op_9.txt"}, "op_9.txt: has no image"),
        ({"lines": f"0 .1 .9 .1 .1\n{TRIANGLE[:2]}0 0 .5 0 .5 .5"}, "op_1.txt.* is a box with no"),
    ],
)
def test_yolo_is_refused(tmp_path, settings, cause):
    yolo(tmp_path, **settings)
    with pytest.raises(InputError, match=cause):
        masks(tmp_path)


def test_two_yolo_exports_that_number_classes_differently_are_refused(tmp_path):
    yolo(tmp_path / "first", "names: [liver, clip]")
    yolo(tmp_path / "second", "names: [clip, liver]")
    with pytest.raises(InputError, match="number the classes differently"):
        masks(tmp_path)


def test_a_zip_file_from_powershell_keeps_its_folders(tmp_path):
    yolo(tmp_path)
    with zipfile.ZipFile(tmp_path / "labels.zip", "w") as archive:
        for name in "images/op_1.jpg", "labels/op_1.txt", "data.yaml":
            archive.write(tmp_path / name, name.replace("/", "\\"))
    assert list(areas(tmp_path / "labels.zip")) == ["liver"]


def cvat_xml(root, shapes, image='name="op_1.jpg" width="40" height="20"', after=""):
    put(root / "images/op_1.jpg")
    labels = "<label><name>liver</name></label><label><name>smoke</name><type>tag</type></label>"
    head = f"<version>1.1</version><meta><job><labels>{labels}</labels></job></meta>"
    body = f"<image {image}>{shapes}</image>{after}"
    put(root / "annotations.xml", f"<annotations>{head}{body}</annotations>")


def polygon(label, side, layer=0):
    points = f"0,0;{side},0;{side},{side};0,{side}"
    return f'<polygon label="{label}" points="{points}" z_order="{layer}"/>'


def test_cvats_own_shapes_and_layers(tmp_path):
    brushed = '<mask label="liver" rle="1, 3, 2" left="5" top="7" width="3" height="2"/>'
    cvat_xml(tmp_path, f'{brushed}<tag label="smoke"/>', image='name="op_1"')
    names, frames = masks(tmp_path)
    assert names == ("background", "liver")
    assert np.argwhere(frames["op_1.jpg"]).tolist() == [[7, 6], [7, 7], [8, 5]]
    cvat_xml(tmp_path, '<ellipse label="liver" cx="20" cy="10" rx="8" ry="3" rotation="90"/>')
    assert masks(tmp_path)[1]["op_1.jpg"].any(axis=1).sum() == 16
    for layer, expected in (0, {"liver": 75, "hook": 25}), (1, {"liver": 100}):
        cvat_xml(tmp_path, polygon("liver", 10, layer) + polygon("hook", 5))
        assert areas(tmp_path) == expected


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"shapes": '<box label="liver" xtl="1" ytl="1" xbr="5" ybr="5"/>'}, "box with no outline"),
        ({"shapes": '<polyline label="liver" points="0,0;5,5;0,5"/>'}, "polyline"),
        ({"shapes": '<mask label="a" rle="1" left="0" top="0" width="3" height="2"/>'}, "add up"),
        ({"shapes": ""}, "none of its 1 frames has an outline"),
        ({"shapes": "<polygon"}, "not valid XML"),
        ({"image": 'name="op_1.jpg" width="20" height="20"'}, "drawn on 20x20"),
        ({"image": 'name="op_2.jpg"'}, "Save images"),
        ({"after": "<track/>"}, "CVAT for images"),
        ({"after": "<!DOCTYPE a>"}, "has a DOCTYPE"),
        ({"after": "<a/>" * 2_000_000}, "limit of 2,000,000 tags"),
    ],
)
def test_cvats_own_file_is_refused(tmp_path, settings, cause):
    cvat_xml(tmp_path, **{"shapes": polygon("liver", 10)} | settings)
    with pytest.raises(InputError, match=cause):
        masks(tmp_path)


@pytest.mark.parametrize("layout", WRITERS)
@pytest.mark.parametrize(
    ("prefix", "outlined", "kept"), [("frame", 1, 1), ("frame", 2, 3), ("op", 1, 3)]
)
def test_frames_of_a_video_that_cvat_passed_over_do_not_train_as_background(
    tmp_path, caplog, layout, prefix, outlined, kept
):
    picture, liver = np.zeros((*SIZE, 3), np.uint8), Region("liver", np.ones(SIZE, bool), False)
    drafts = [Draft(f"{prefix}_{n:06d}", picture, SIZE, [liver] * (n < outlined)) for n in range(3)]
    WRITERS[layout](drafts, {"liver": (1, 2, 3)}, tmp_path)
    assert len(masks(tmp_path)[1]) == kept
    (said,) = caplog.messages
    assert f"{prefix}_000002" in said and ("all background" if kept == 3 else "left out") in said


def test_yolo_labels_beside_their_pictures(tmp_path):
    for name, text in ("op_1.jpg", None), ("op_1.txt", TRIANGLE), ("classes.txt", "liver"):
        put(tmp_path / name, text)
    put(tmp_path / "README.dataset.txt", "Frames of one operation")
    assert list(areas(tmp_path)) == ["liver"]
    put(tmp_path / "op_9.txt", TRIANGLE)
    with pytest.raises(InputError, match=r"op_9\.txt: has no image"):
        masks(tmp_path)


def test_labelme_files_that_start_with_their_picture(tmp_path):
    put(tmp_path / "op_1.jpg")
    shape = {"label": "liver", "points": [[0, 0], [10, 0], [10, 10], [0, 10]]}
    put(
        tmp_path / "op_1.json",
        {"imageData": "A" * 9000, "imagePath": "op_1.jpg", "shapes": [shape]},
    )
    assert areas(tmp_path) == {"liver": 100}


def test_pascal_vocs_ignored_colour_is_no_class(tmp_path):
    put(tmp_path / "JPEGImages/op_1.jpg")
    put(tmp_path / "labelmap.txt", "liver:1,2,3::\nignored:224,224,192::")
    put(tmp_path / "SegmentationClass/op_1.png", np.full((*SIZE, 3), (224, 224, 192), np.uint8))
    assert areas(tmp_path) == {"unlabelled": 800}


def labelme(root, kind, points, **more):
    shape = {"label": "liver", "shape_type": kind, "points": points} | more
    put(root / "op_1.json", {"shapes": [shape], "imagePath": "..\\old name.jpg", "imageData": None})


def test_labelme_shapes_count_before_the_drafts_beside_them(tmp_path):
    coco(tmp_path, outline(0, 0, 3, 3))
    labelme(tmp_path, "circle", [[20, 10], [20, 18]])
    assert areas(tmp_path) == {"liver": pytest.approx(np.pi * 64, rel=0.05)}
    PIL.Image.fromarray(np.ones((2, 3), np.uint8)).save(patch := io.BytesIO(), "PNG")
    labelme(tmp_path, "mask", [[38, 4], [40, 5]], mask=base64.b64encode(patch.getvalue()).decode())
    assert np.argwhere(masks(tmp_path)[1]["op_1.jpg"]).tolist() == [
        [4, 38],
        [4, 39],
        [5, 38],
        [5, 39],
    ]
    for kind, cause in ("line", "is a line"), ("rectangle", "is a box"):
        labelme(tmp_path, kind, [[0, 0], [5, 5]])
        with pytest.raises(InputError, match=cause):
            masks(tmp_path)


def label_studio(root, *annotations):
    put(root / "op_1.jpg")
    data = {"image": "/data/upload/1/0a1b2c3d-op_1.jpg"}
    put(root / "project-1.json", [{"id": 1, "annotations": annotations, "data": data}])


def test_label_studio_ellipses_separate_labels_and_second_opinions(tmp_path):
    ellipse = {"x": 50, "y": "50", "radiusX": 20, "radiusY": 15, "rotation": 90}
    regions = [
        {"id": "a", "type": "ellipse", "value": ellipse},
        {"id": "a", "type": "labels", "value": ellipse | {"labels": ["liver"]}},
        {"id": "b", "type": "choices", "value": {"choices": ["smoke"]}},
    ]
    label_studio(tmp_path, {"result": regions}, {"result": [], "was_cancelled": True})
    mask = masks(tmp_path)[1]["op_1.jpg"]
    assert (mask.any(axis=1).sum(), mask.any(axis=0).sum()) == (16, 6)
    point = {"type": "keypointlabels", "value": {"x": 1, "y": 1, "keypointlabels": ["tip"]}}
    for annotations, cause in (
        ([{"result": regions}] * 2, "2 annotations"),
        ([{"result": regions[:1]}], "0 labels"),
        ([{"result": [point]}], "keypointlabels"),
    ):
        label_studio(tmp_path, *annotations)
        with pytest.raises(InputError, match=cause):
            masks(tmp_path)


@pytest.mark.parametrize(
    ("image", "mask", "names", "text"),
    [
        (
            "op_1.jpg",
            "op_1_mask.png",
            "_classes.csv",
            "Pixel Value, Class\n0, background\n1, liver",
        ),
        (
            "JPEGImages/op_1.jpg",
            "SegmentationClass/op_1.png",
            "class_names.txt",
            "_background_\nliver",
        ),
        (
            "JPEGImages/op_1.jpg",
            "SegmentationClass/op_1.png",
            "labelmap.txt",
            "background:::\nliver:::",
        ),
    ],
)
def test_masks_of_class_numbers(tmp_path, image, mask, names, text):
    put(tmp_path / image)
    put(tmp_path / names, text)
    put(tmp_path / mask, np.eye(*SIZE, dtype=np.uint8))
    assert areas(tmp_path) == {"liver": 20}
    put(tmp_path / mask, np.full(SIZE, 7, np.uint8))
    with pytest.raises(InputError, match="value 7"):
        masks(tmp_path)
