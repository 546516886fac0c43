"""From decoded pictures to progressive, upright RGB."""

import functools
from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import av
import av.filter
import numpy as np
from av.video.reformatter import VideoReformatter

from robustsurg_deploy.support.arrays import Image
from robustsurg_deploy.support.cores import Cores
from robustsurg_deploy.support.errors import InputError
from robustsurg_deploy.support.frame_limits import check_frame_size
from robustsurg_deploy.video.frame import Picture
from robustsurg_deploy.video.planes import (
    BT601,
    BT709,
    FULL_RANGE,
    LIMITED_RANGE,
    MIN_PLANES_HEIGHT,
    Planes,
)
from robustsurg_deploy.video.pyav import as_fraction
from robustsurg_deploy.video.reading.options import MAX_RATE
from robustsurg_deploy.video.reading.stereo import LeftEye
from robustsurg_deploy.video.reading.tone_mapping import needs_tone_mapping, tone_mapped
from robustsurg_deploy.video.source import Omissions

MAX_STREAMS = 64
MATRICES = {BT709: BT709, 2: BT601, 5: BT601, BT601: BT601}  # 2 is untagged, and 5 is PAL's name


def video_stream(container: Any, name: str) -> av.VideoStream:
    """The main video stream, once the container is known to be within our limits."""
    count = len(container.streams)
    if count > MAX_STREAMS:
        raise InputError(f"{name}: has {count} streams, past the limit of {MAX_STREAMS}")
    stream = container.streams.best("video")
    if stream is None or stream.disposition & av.stream.Disposition.attached_pic:
        content = "only audio, no video" if container.streams.audio else "no video"
        raise InputError(f"{name}: has {content}")
    if stream.codec_context is None:
        raise InputError(f"{name}: its video codec is not supported")
    check_frame_size(stream.codec_context.height, stream.codec_context.width, name)
    return stream


def video_tracks(container: Any) -> list[av.VideoStream]:
    """Without cover pictures."""
    cover = av.stream.Disposition.attached_pic
    return [stream for stream in container.streams.video if not stream.disposition & cover]


def frame_rate(stream: av.VideoStream) -> Fraction | None:
    for rate in map(as_fraction, (stream.guessed_rate, stream.average_rate)):
        if 0 < rate <= MAX_RATE:
            return rate
    return None


def deinterlaced(pictures: Iterator[av.VideoFrame]) -> Iterator[av.VideoFrame]:
    """One frame out for each frame in. Progressive video passes by the filter."""
    graph = None
    layout = None

    def drain(picture: av.VideoFrame | None) -> Iterator[av.VideoFrame]:
        if graph is None:
            return
        graph.vpush(picture)
        while True:
            try:
                yield graph.vpull()
            except (av.BlockingIOError, av.EOFError):
                return

    for picture in pictures:
        current = picture.width, picture.height, picture.format.name
        if current != layout:
            yield from drain(None)
            graph = None
            layout = current
        if graph is None and picture.interlaced_frame:
            graph = av.filter.Graph()
            graph.threads = 1
            graph.link_nodes(
                graph.add_buffer(
                    width=picture.width,
                    height=picture.height,
                    format=picture.format,
                    time_base=picture.time_base,
                ),
                graph.add("bwdif", "mode=send_frame:deint=interlaced"),
                graph.add("buffersink"),
            ).configure()
        yield from [picture] if graph is None else drain(picture)
    yield from drain(None)


class PictureConverter:
    def __init__(
        self,
        stream: av.VideoStream | av.VideoCodecContext,
        name: str,
        eye: LeftEye | None = None,
        cores: Cores | None = None,
    ) -> None:
        self._aspect = as_fraction(stream.sample_aspect_ratio) or Fraction(1)
        self._name = name
        self._eye = eye or LeftEye("off", Omissions(name))
        self._threads = (cores or Cores()).count
        self._reformatter = VideoReformatter()

    def __call__(self, decoded: av.VideoFrame) -> Picture:
        """Upright, in standard colours by its own tags, and of one eye."""
        check_frame_size(decoded.height, decoded.width, self._name)
        is_transposed, across, down = _orientation(decoded)
        is_upright = not is_transposed and across == down == 1
        content = self._in_standard_colours(decoded, may_be_planes=is_upright)
        picture = self._eye.of_stored(Picture(content, self._aspect))
        if not is_upright:
            picture = _turned(picture, is_transposed, across, down)
        return self._eye.of_upright(picture)

    def _in_standard_colours(self, decoded: av.VideoFrame, may_be_planes: bool) -> Image | Planes:
        try:
            if needs_tone_mapping(decoded):
                decoded = tone_mapped(decoded, self._threads)
            planes = _as_planes(decoded) if may_be_planes else None
            return planes or _as_rgb(decoded, self._reformatter)
        except av.FFmpegError:
            raise InputError(f"{self._name}: FFmpeg cannot convert its kind of colour") from None


def _turned(picture: Picture, is_transposed: bool, across: int, down: int) -> Picture:
    pixels, aspect = picture
    assert not isinstance(pixels, Planes)
    if is_transposed:
        pixels = pixels.swapaxes(0, 1)
        aspect = 1 / aspect
    return Picture(np.ascontiguousarray(pixels[::down, ::across]), aspect)


def _as_rgb(picture: av.VideoFrame, reformatter: VideoReformatter | None = None) -> Image:
    converted = (reformatter or VideoReformatter()).reformat(picture, format="rgb24", threads=1)
    return np.ascontiguousarray(converted.to_ndarray())


def _as_planes(picture: av.VideoFrame) -> Planes | None:
    if picture.format.name == "nv12":  # from NVDEC
        picture = picture.reformat(format="yuv420p")
    is_plain = picture.format.name in ("yuv420p", "yuvj420p") and picture.colorspace in MATRICES
    if (
        not is_plain
        or picture.height < MIN_PLANES_HEIGHT
        or picture.height % 2
        or picture.width % 2
    ):
        return None
    y, u, v = (
        np.frombuffer(plane, np.uint8).reshape(plane.height, -1)[:, : plane.width]  # type: ignore[call-overload]
        for plane in picture.planes
    )
    is_full = picture.color_range == FULL_RANGE or picture.format.name == "yuvj420p"
    colour_range = FULL_RANGE if is_full else LIMITED_RANGE
    convert = functools.partial(_as_rgb, picture)
    return Planes(y, u, v, MATRICES[picture.colorspace], colour_range, convert)


def _orientation(picture: av.VideoFrame) -> tuple[bool, int, int]:
    """Whether the display matrix swaps the axes, and then the direction of x and of y."""
    matrix = picture.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return False, 1, 1
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    across, down = (c, b) if abs(b) > abs(a) else (a, d)
    return abs(b) > abs(a), -1 if across < 0 else 1, -1 if down < 0 else 1
