"""HDR and wide-gamut pictures as the BT.709 that models learn from."""

import functools
import threading
from typing import NamedTuple

import av
import av.filter
import numpy as np

from robustsurg_deploy.support.arrays import Image

HDR_TRANSFERS = (16, 18)  # PQ and HLG
UNTAGGED, BT2020, DISPLAY_P3 = 2, 9, 12  # FFmpeg's numbers
WIDE_PRIMARIES = (BT2020, DISPLAY_P3)
# HDR's reference white (203 cd/m2, by ITU-R BT.2408) becomes SDR's white, and only what is
# brighter is clipped. The perceptual intent would darken every tissue to make room for glare.
TO_BT709 = (
    "intent=relative_colorimetric:out_transfer=bt709:out_primaries=bt709"
    ":out_color_matrix=bt709:out_range=tv"
)


class _Coding(NamedTuple):
    width: int
    height: int
    format: str
    matrix: int
    range: int
    transfer: int
    primaries: int


def needs_tone_mapping(picture: av.VideoFrame) -> bool:
    return picture.color_trc in HDR_TRANSFERS or picture.color_primaries in WIDE_PRIMARIES


def tone_mapped(picture: av.VideoFrame, threads: int) -> av.VideoFrame:
    """Where its other tags are missing, it counts as BT.2020, which HDR's standard prescribes."""
    if picture.color_primaries == UNTAGGED:
        picture.color_primaries = BT2020
    if picture.colorspace == UNTAGGED and not picture.format.is_rgb:
        picture.colorspace = BT2020
    coding = _Coding(
        picture.width,
        picture.height,
        picture.format.name,
        picture.colorspace,
        picture.color_range,
        picture.color_trc,
        picture.color_primaries,
    )
    graph, lock = _graph_for(coding, threads)
    with lock:
        graph.vpush(picture)
        return graph.vpull()


def still_in_bt709(pixels: Image, primaries: int, transfer: int) -> Image:
    """For a frame that was saved from such a video with its tags."""
    picture = av.VideoFrame.from_ndarray(pixels, "rgb24")
    picture.color_primaries = primaries
    picture.color_trc = transfer
    if not needs_tone_mapping(picture):
        return pixels
    return np.ascontiguousarray(tone_mapped(picture, threads=1).to_ndarray(format="rgb24"))


@functools.lru_cache(maxsize=2)
def _graph_for(coding: _Coding, threads: int) -> tuple[av.filter.Graph, threading.Lock]:
    """Sources share it, because FFmpeg takes seconds to work out its table of colours."""
    graph = av.filter.Graph()
    graph.threads = threads
    source = graph.add(
        "buffer",
        video_size=f"{coding.width}x{coding.height}",
        pix_fmt=coding.format,
        time_base="1/1",
        colorspace=str(coding.matrix),
        range=str(coding.range),
    )
    graph.link_nodes(
        source,
        graph.add("format", "rgba64le"),  # in one step, FFmpeg would take the wrong matrix
        graph.add("scale", TO_BT709),
        graph.add("format", "yuv420p"),
        graph.add("buffersink"),
    ).configure()
    return graph, threading.Lock()
