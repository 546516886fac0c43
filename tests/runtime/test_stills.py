"""`segmenter(...)` on paths and PIL images, as people have them."""

import runpy
import sys
import zlib

import cv2
import numpy as np
import PIL.Image
import PIL.PngImagePlugin
import pytest
from pydicom.uid import ExplicitVRLittleEndian

from robustsurg_deploy import Overlay, OverlayStyle, RobustSurgError, read_masks
from robustsurg_deploy.video.phantom import Phantom
from tests.helpers.clips import numbered, write_clip
from tests.helpers.dicom import write_dicom
from tests.helpers.paths import ROOT

RGB = Phantom(size=(240, 428)).draw(0)[0]
PICTURE = PIL.Image.fromarray(RGB)
GREY = np.asarray(PICTURE.convert("L"))


def turned(path):
    exif = PIL.Image.Exif()
    exif[274] = 6
    PICTURE.rotate(90, expand=True).save(path, exif=exif, quality=95)


def with_a_clear_corner(path):
    alpha = np.full(GREY.shape, 255, np.uint8)
    alpha[100:110, 200:210] = 0
    PIL.Image.fromarray(np.dstack([RGB, alpha])).save(path)


def twelve_bit_colour(path):
    content = cv2.imencode(".png", RGB[..., ::-1].astype(np.uint16) * 16)[1].tobytes()
    chunk = b"sBIT" + bytes([12] * 3)
    chunk = (3).to_bytes(4) + chunk + zlib.crc32(chunk).to_bytes(4)
    path.write_bytes(content[:33] + chunk + content[33:])


def twelve_bit_grey(path):
    PIL.Image.fromarray(GREY.astype(np.uint16) * 16).save(path, tiffinfo={281: 4095})


def wide_gamut(path):
    tags = PIL.PngImagePlugin.PngInfo()
    tags.add(b"cICP", bytes([9, 14, 0, 1]))
    PICTURE.save(path, pnginfo=tags)


SAVERS = {
    "turned.jpg": turned,
    "turned.tif": lambda path: PICTURE.rotate(90, expand=True).save(path, tiffinfo={274: 6}),
    "cmyk.jpg": PICTURE.convert("CMYK").save,
    "clear.png": with_a_clear_corner,
    "palette.png": PICTURE.quantize().save,
    "grey.png": PICTURE.convert("L").save,
    "grey16.png": PIL.Image.fromarray(GREY.astype(np.uint16) * 257).save,
    "grey12.tif": twelve_bit_grey,
    "colour16.png": lambda path: cv2.imwrite(path, RGB[..., ::-1].astype(np.uint16) * 257),
    "colour12.png": twelve_bit_colour,
    "wide.png": wide_gamut,
}


@pytest.mark.parametrize("name", SAVERS)
def test_a_path_and_its_pil_image_give_what_a_stream_of_the_file_gives(segmenter, tmp_path, name):
    path = tmp_path / name
    SAVERS[name](path)
    (expected,) = segmenter.stream(path)
    original = GREY[..., None] if "grey" in name else RGB
    assert np.abs(expected.frame - original.astype(int)).mean() < (20 if "wide" in name else 3)
    with PIL.Image.open(path) as picture:
        results = segmenter.batch([path, str(path), picture, picture])
    for result in results:
        assert np.array_equal(result.frame, expected.frame)
        assert np.array_equal(result.mask, expected.mask)


def test_a_dicom_still_is_a_picture_too(segmenter, tmp_path):
    path = tmp_path / "IM0001"
    tags = {"PhotometricInterpretation": "RGB"}
    write_dicom(path, ExplicitVRLittleEndian, RGB.tobytes(), 1, GREY.shape, **tags)
    (expected,) = segmenter.stream(path)
    result = segmenter(path)
    assert np.array_equal(result.frame, RGB) and np.array_equal(result.mask, expected.mask)


def test_the_command_and_the_example_agree_with_it(segmenter, cli, tmp_path, monkeypatch):
    turned(path := tmp_path / "turned.jpg")
    cli("segment", path, "--masks", tmp_path / "masks")
    (stored,) = read_masks(tmp_path / "masks")
    result = segmenter(path)
    assert result.instruments and np.array_equal(result.mask, stored.mask)
    monkeypatch.setattr(sys, "argv", ["one_frame.py", str(path), str(tmp_path / "out.png")])
    runpy.run_path(str(ROOT / "apps/examples/one_frame.py"))
    assert np.array_equal(PIL.Image.open(tmp_path / "out.png"), result.plot())


def test_a_pil_image_is_left_as_it_is_and_its_edits_count(segmenter, tmp_path):
    turned(tmp_path / "turned.jpg")
    picture = PIL.Image.open(tmp_path / "turned.jpg")
    segmenter(picture)
    assert picture.size == (240, 428) and picture.getexif()[274] == 6
    wide_gamut(tmp_path / "wide.png")
    picture = PIL.Image.open(tmp_path / "wide.png")
    picture.paste((1, 2, 3), (0, 0, 9, 9))
    assert segmenter(picture).frame[0, 0].tolist() == [1, 2, 3]
    (tmp_path / "wide.png").unlink()
    assert segmenter(picture).frame[0, 0].tolist() == [1, 2, 3]


def test_what_is_no_single_picture_is_refused(segmenter, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_clip(tmp_path / "clip.mp4", numbered(3))
    PICTURE.save("pages.tif", save_all=True, append_images=[PICTURE])
    PICTURE.save("whole.png")
    (tmp_path / "cut.png").write_bytes((tmp_path / "whole.png").read_bytes()[:2000])
    with PIL.Image.open("whole.png") as closed:
        pass
    complaints = [
        *((name, "is not a single picture") for name in ("clip.mp4", "pages.tif", ".")),
        ("0", "no such file"),
        ("cut.png", "unreadable image"),
        (PIL.Image.open("cut.png"), "truncated"),
        (closed, "its file is closed"),
    ]
    for given, complaint in complaints:
        with pytest.raises(RobustSurgError, match=complaint):
            segmenter(given)


def test_a_batch_keeps_its_order_and_names_a_bad_image(segmenter):
    images = [RGB, PICTURE.resize((200, 100)), RGB[:, ::-1]]
    for result, image in zip(segmenter.batch(iter(images)), images, strict=True):
        assert np.array_equal(result.mask, segmenter(np.asarray(image)).mask)
    assert len(segmenter.batch(np.stack([RGB, RGB]))) == 2
    assert segmenter.batch([]) == []
    with pytest.raises(RobustSurgError, match=r"images\[1\]: expected an HxWx3"):
        segmenter.batch([RGB, None])
    for alone in "frames", ROOT, PICTURE:
        with pytest.raises(RobustSurgError, match="takes a list"):
            segmenter.batch(alone)


def test_a_plot_is_the_overlay(segmenter):
    style = OverlayStyle(classes=("instruments",), opacity=0.8)
    for result in segmenter(RGB), segmenter.session()(RGB):
        assert np.array_equal(result.plot(), Overlay(segmenter.description)(result))
        assert np.array_equal(result.plot(style), Overlay(segmenter.description, style)(result))
