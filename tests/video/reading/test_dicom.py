import io

import numpy as np
import PIL.Image
import pytest
from pydicom import uid

from robustsurg_deploy.support.errors import InputError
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
from tests.helpers.dicom import PATIENT, write_dicom


def jpeg(picture):
    PIL.Image.fromarray(picture).save(encoded := io.BytesIO(), "JPEG", quality=95)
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
