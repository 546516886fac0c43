import io

import numpy as np
import PIL.Image
import pydicom
import pytest
from pydicom import uid

from robustsurg_deploy.support.errors import InputError
from robustsurg_deploy.video import hardware
from robustsurg_deploy.video.reading import dicom_pictures
from robustsurg_deploy.video.reading.sources import open_source
from robustsurg_deploy.video.source import CutOffError
from robustsurg_deploy.video.span import Span
from tests.helpers.clips import (
    COLOURS,
    number_of,
    numbered,
    quadrant_colours,
    quadrants,
    write_clip,
)
from tests.helpers.dicom import PATIENT, lossless_jpeg, write_dicom


def jpeg(picture, **options):
    PIL.Image.fromarray(picture).save(encoded := io.BytesIO(), "JPEG", quality=95, **options)
    return encoded.getvalue()


@pytest.mark.parametrize(
    ("syntax", "codec", "suffix", "fragments"),
    [
        (uid.MPEG2MPML, "mpeg2video", "m2v", 1),
        (uid.MPEG2MPHL, "mpeg2video", "ts", 1),
        (uid.MPEG4HP41, "libx264", "mp4", 1),
        (uid.MPEG4HP41F, "libx264", "mp4", 7),
        (uid.HEVCMP51, "libx265", "ts", 1),
    ],
)
def test_video_is_read_in_place(tmp_path, syntax, codec, suffix, fragments):
    stream = write_clip(tmp_path / f"a.{suffix}", numbered(12), codec).read_bytes()
    path = write_dicom(tmp_path / "IM000001", syntax, [stream], 12, fragments=fragments)
    frames = list(open_source(path, Span(0.2)).frames())
    assert [(f.index, number_of(f.pixels)) for f in frames] == [(n, n) for n in range(5, 12)]
    assert frames[-1].time == pytest.approx(0.44)


def test_a_cut_off_video_gives_its_frames_and_says_so(tmp_path):
    stream = write_clip(tmp_path / "a.ts", numbered(30)).read_bytes()
    path = write_dicom(tmp_path / "a.dcm", uid.MPEG4HP41, [stream], 30)
    path.write_bytes(path.read_bytes()[: len(stream) // 2])
    frames = []
    with pytest.raises(CutOffError):
        frames.extend(open_source(path).frames())
    assert len(frames) > 5


def test_jpeg_frames_keep_their_colours_and_uneven_times(tmp_path):
    tags = {"FrameTimeVector": [0, 40, 100]}
    path = write_dicom(tmp_path / "a.dcm", uid.JPEGBaseline8Bit, [jpeg(quadrants())] * 3, 3, **tags)
    frames = list(open_source(path).frames())
    assert [frame.time for frame in frames] == pytest.approx([0, 0.04, 0.14])
    assert np.abs(quadrant_colours(frames[2].pixels) - COLOURS).max() <= 4


def test_twelve_stored_bits_are_scaled(tmp_path):
    tags = {
        "BitsAllocated": 16,
        "BitsStored": 12,
        "HighBit": 11,
        "PhotometricInterpretation": "RGB",
    }
    pixels = (quadrants().astype("<u2") * 16).tobytes()
    path = write_dicom(tmp_path / "a.dcm", uid.ExplicitVRLittleEndian, pixels, 1, **tags)
    assert np.abs(quadrant_colours(next(open_source(path).frames()).pixels) - COLOURS).max() <= 1


def test_no_tag_reaches_an_output_or_a_message(cli, tmp_path):
    path = write_dicom(tmp_path / "a.dcm", uid.JPEGBaseline8Bit, [jpeg(quadrants())] * 2, 2)
    out = tmp_path / "out"
    ended = cli("segment", path, "-o", out / "a.mp4", "--masks", out / "m.mkv", "--report", out)
    everything = ended.output.encode() + b"".join(file.read_bytes() for file in out.iterdir())
    assert PATIENT[:5].encode() not in everything
    path.write_bytes(path.read_bytes()[:400])
    with pytest.raises(InputError, match=r"^a\.dcm: not a readable DICOM"):
        open_source(path)


def only_picture(path):
    (frame,) = open_source(path).frames()
    return frame.pixels


def with_marker(content, marker):
    """The JPEG with this in place of the JFIF or Adobe segment that begins it."""
    return content[:2] + marker + content[4 + int.from_bytes(content[4:6]) :]


def adobe(transform):
    return b"\xff\xee\0\x0eAdobe\0\x64\0\0\0\0" + bytes([transform])


def without_rgb_ids(content):
    content = content.replace(b"R\x11\0G\x11\0B\x11\0", b"\1\x11\0\2\x11\0\3\x11\0")
    return content.replace(b"\3R\0G\0B\0", b"\3\1\0\2\0\3\0")


AS_YBR = jpeg(quadrants(), subsampling=0)
AS_RGB = jpeg(quadrants(), subsampling=0, keep_rgb=True)
MARKED = {
    "JFIF": AS_YBR,
    "Adobe's YBR": with_marker(AS_YBR, adobe(1)),
    "Adobe's RGB": without_rgb_ids(AS_RGB),
    "named components": with_marker(AS_RGB, b""),
    "subsampling": with_marker(jpeg(quadrants()), b""),
}


@pytest.mark.parametrize("tag", ["RGB", "YBR_FULL", "YBR_FULL_422"])
@pytest.mark.parametrize("marking", MARKED)
def test_a_jpegs_own_marking_settles_its_colours(tmp_path, marking, tag):
    frames = [MARKED[marking]]
    path = write_dicom(
        tmp_path / "a", uid.JPEGBaseline8Bit, frames, 1, PhotometricInterpretation=tag
    )
    assert np.abs(quadrant_colours(only_picture(path)) - COLOURS).max() <= 4


@pytest.mark.parametrize(
    ("tag", "content"), [("YBR_FULL", AS_YBR), ("RGB", without_rgb_ids(AS_RGB))], ids=["YBR", "RGB"]
)
def test_the_tag_settles_the_colours_of_an_unmarked_jpeg(tmp_path, tag, content):
    frames = [with_marker(content, b"")]
    path = write_dicom(
        tmp_path / "a", uid.JPEGBaseline8Bit, frames, 1, PhotometricInterpretation=tag
    )
    assert np.abs(quadrant_colours(only_picture(path)) - COLOURS).max() <= 4


@pytest.mark.parametrize(
    ("tag", "ids"), [("RGB", b"RGB"), ("RGB", b"\1\2\3"), ("YBR_FULL", b"\1\2\3")]
)
def test_lossless_jpeg_is_read(tmp_path, tag, ids):
    picture = quadrants(16, 24)
    stored = PIL.Image.fromarray(picture).convert("RGB" if tag == "RGB" else "YCbCr")
    frames = [lossless_jpeg(np.array(stored), ids)]
    path = write_dicom(
        tmp_path / "a", uid.JPEGLosslessSV1, frames, 1, (16, 24), PhotometricInterpretation=tag
    )
    assert np.abs(only_picture(path).astype(int) - picture).max() <= (0 if tag == "RGB" else 3)


@pytest.mark.parametrize(
    "syntax", [uid.JPEGLSLossless, uid.RLELossless, uid.DeflatedExplicitVRLittleEndian]
)
def test_other_lossless_formats_are_read(tmp_path, syntax):
    pictures = np.array(numbered(3, 40, 24)) // 16
    native = syntax if syntax.is_deflated else uid.ExplicitVRLittleEndian
    path = write_dicom(
        tmp_path / "a", native, pictures.tobytes(), 3, (40, 24), PhotometricInterpretation="RGB"
    )
    if syntax.is_compressed:
        dataset = pydicom.dcmread(path)
        dataset.compress(syntax)
        dataset.save_as(path)
    assert np.array_equal([frame.pixels for frame in open_source(path).frames()], pictures)


def test_a_deflated_file_has_a_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(dicom_pictures, "MAX_INFLATED_GB", 1e-5)
    path = write_dicom(tmp_path / "a", uid.DeflatedExplicitVRLittleEndian, bytes(96 * 128 * 3), 1)
    with pytest.raises(InputError, match="inflates past the limit"):
        open_source(path)


@pytest.mark.parametrize(
    ("bits", "entry", "scale"), [(16, "<u2", 257), (8, "u1", 1), (8, "<u2", 1)]
)
def test_a_palette_is_applied(tmp_path, bits, entry, scale):
    tags = {"SamplesPerPixel": 1, "PhotometricInterpretation": "PALETTE COLOR"}
    for colour, levels in zip(("Red", "Green", "Blue"), np.transpose(COLOURS), strict=True):
        tags[f"{colour}PaletteColorLookupTableDescriptor"] = [4, 0, bits]
        tags[f"{colour}PaletteColorLookupTableData"] = (levels * scale).astype(entry).tobytes()
    path = write_dicom(
        tmp_path / "a", uid.ExplicitVRLittleEndian, bytes(range(4)), 1, (2, 2), **tags
    )
    assert np.array_equal(only_picture(path).reshape(4, 3), COLOURS)


def test_a_missing_decoder_is_named(tmp_path):
    tags = {"BitsAllocated": 16, "BitsStored": 12}
    path = write_dicom(tmp_path / "a", uid.JPEGExtended12Bit, [AS_YBR], 1, **tags)
    with pytest.raises(InputError, match="needs a decoder; run pip install pylibjpeg"):
        open_source(path)


@pytest.mark.parametrize("fragments", [1, 3])
def test_without_an_offset_table_a_frame_is_read_without_the_others(tmp_path, fragments):
    frames = [jpeg(picture) for picture in numbered(6)]
    path = write_dicom(
        tmp_path / "a", uid.JPEGBaseline8Bit, frames, 6, fragments=fragments, has_table=False
    )
    source = open_source(path, Span(0.15))
    content = path.read_bytes()
    wanted = content.index(frames[4][:1000])
    path.write_bytes(bytes(wanted) + content[wanted:])
    assert [number_of(frame.pixels) for frame in source.frames()] == [4, 5]


def test_cut_off_pictures_give_those_that_are_whole(tmp_path):
    path = write_dicom(tmp_path / "a", uid.JPEGBaseline8Bit, [jpeg(p) for p in numbered(6)], 6)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 5])
    frames = []
    with pytest.raises(InputError, match="frame 3 is damaged or missing"):
        frames.extend(open_source(path).frames())
    assert len(frames) == 3


def test_a_gpu_decodes_the_video_inside_and_not_the_file(tmp_path, monkeypatch):
    asked = []
    monkeypatch.setattr(hardware, "HWAccel", lambda device, **options: asked.append(device))
    stream = write_clip(tmp_path / "a.ts", numbered(12)).read_bytes()
    source = open_source(write_dicom(tmp_path / "a.dcm", uid.MPEG4HP41F, [stream], 12, fragments=7))
    expected = [frame.pixels for frame in source.frames()]
    assert hardware.decode_on_gpu(source)
    assert np.array_equal([frame.pixels for frame in source.frames()], expected)
    assert asked == ["cuda", "cuda"]
