"""The HDR clips are made by the formulas of ITU-R BT.2100 and BT.2408."""

import av
import numpy as np
import PIL.Image
import PIL.PngImagePlugin
import pytest

from robustsurg_deploy.support.errors import InputError
from robustsurg_deploy.video.reading.live import LiveSource, PendingFrame
from robustsurg_deploy.video.reading.sources import open_source
from robustsurg_deploy.video.span import Span

TO_BT2020 = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]])
LUMA = np.array([0.2627, 0.6780, 0.0593])
WHITE = 203  # cd/m2
SDR = np.array([(200, 60, 40), (140, 70, 60), (220, 200, 90), (30,) * 3, (128,) * 3, (240,) * 3])
LIGHT = WHITE * (SDR / 255) ** 2.4 @ TO_BT2020.T


def pq(light):
    power = (light / 10_000) ** 0.1593017578125
    return ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375


def hlg(light):
    shown = light / 1000
    scene = shown * (shown @ LUMA)[:, None] ** (-1 / 6)
    bright = 0.17883277 * np.log(np.maximum(12 * scene - 0.28466892, 1e-9)) + 0.55991073
    return np.where(scene <= 1 / 12, np.sqrt(3 * scene), bright)


def wide_sdr(light):
    return (light / WHITE) ** (1 / 2.4)


def write_patches(path, signal, tags):
    pixels = (signal[None] * 65535).round().astype("<u2").repeat(16, 0).repeat(16, 1)
    frame = av.VideoFrame.from_ndarray(pixels, "rgb48le")
    frame = frame.reformat(format="yuv420p10le", dst_colorspace="bt2020", dst_color_range="MPEG")
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", 25, {"qp": "0", "x264-params": tags})
        stream.codec_context.height, stream.codec_context.width = pixels.shape[:2]
        stream.codec_context.pix_fmt = "yuv420p10le"
        container.mux(stream.encode(frame) + stream.encode(None))
    return path


@pytest.mark.parametrize(
    ("tags", "encode"),
    [
        ("transfer=smpte2084", pq),
        ("transfer=arib-std-b67:colorprim=bt2020:colormatrix=bt2020nc", hlg),
    ],
)
def test_the_colours_are_those_of_the_sdr_copy(tmp_path, caplog, tags, encode):
    (frame,) = open_source(write_patches(tmp_path / "a.mp4", encode(LIGHT), tags)).frames()
    assert np.abs(frame.pixels[8, 8::16] - SDR).max() <= 5 and not caplog.messages


def test_colours_that_ffmpeg_cannot_convert_are_one_line(tmp_path):
    path = write_patches(tmp_path / "a.mp4", pq(LIGHT), "transfer=smpte2084:colormatrix=bt2020c")
    with pytest.raises(InputError, match=r"^a\.mp4: FFmpeg cannot convert"):
        list(open_source(path).frames())


def test_a_still_that_states_a_wide_gamut_is_converted_too(tmp_path):
    signal = wide_sdr(LIGHT)
    pixels = (signal[None] * 255).round().astype(np.uint8).repeat(16, 0).repeat(16, 1)
    tags = PIL.PngImagePlugin.PngInfo()
    tags.add(b"cICP", bytes([9, 14, 0, 1]))
    PIL.Image.fromarray(pixels).save(tmp_path / "a.png", pnginfo=tags)
    (frame,) = open_source(tmp_path / "a.png").frames()
    assert np.abs(frame.pixels[8, 8::16] - SDR).max() <= 5


def test_a_feed_makes_only_the_slow_frames_that_are_taken():
    made = []

    def feed(stop):
        yield from (PendingFrame(n / 25, lambda n=n: made.append(n) or n) for n in range(200))

    source = LiveSource("tower", feed, Span())
    assert list(source.frames()) == made and len(made) + source.dropped == 200
