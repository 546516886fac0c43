"""From decoded pictures to progressive, upright RGB."""

import logging
from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import av
import av.filter
import cv2
from av.video.reformatter import VideoReformatter

from robustsurg_deploy.arrays import Image
from robustsurg_deploy.errors import InputError
from robustsurg_deploy.files import check_frame_size
from robustsurg_deploy.video.pyav import as_fraction

MAX_STREAMS = 64
HDR_TRANSFERS = (16, 18)  # PQ and HLG
TURNS = {1: cv2.ROTATE_90_COUNTERCLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_CLOCKWISE}

log = logging.getLogger(__name__)


def video_stream(container: Any, name: str) -> av.VideoStream:
    """The main video stream, once the container is known to be within our limits."""
    if (count := len(container.streams)) > MAX_STREAMS:
        raise InputError(f"{name}: has {count} streams, past the limit of {MAX_STREAMS}")
    stream = container.streams.best("video")
    if stream is None or stream.disposition & av.stream.Disposition.attached_pic:
        raise InputError(f"{name}: has {'only audio, ' * bool(container.streams.audio)}no video")
    if stream.codec_context is None:
        raise InputError(f"{name}: its video codec is not supported")
    check_frame_size(stream.codec_context.height, stream.codec_context.width, name)
    return stream


def frame_rate(stream: av.VideoStream) -> Fraction | None:
    for rate in map(as_fraction, (stream.guessed_rate, stream.average_rate)):
        if 0 < rate <= 500:
            return rate
    return None


def deinterlaced(pictures: Iterator[av.VideoFrame]) -> Iterator[av.VideoFrame]:
    """One frame out for each frame in. Progressive video passes by the filter."""
    graph, layout = None, None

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
            graph, layout = None, current
        if graph is None and picture.interlaced_frame:
            graph = av.filter.Graph()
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
    def __init__(self, stream: av.VideoStream, name: str) -> None:
        self._aspect = as_fraction(stream.sample_aspect_ratio) or Fraction(1)
        self._name, self._reformatter, self._has_warned = name, VideoReformatter(), False

    def __call__(self, picture: av.VideoFrame) -> tuple[Image, Fraction]:
        """Upright RGB, by the picture's own matrix and range, and its pixel aspect."""
        check_frame_size(picture.height, picture.width, self._name)
        if picture.color_trc in HDR_TRANSFERS and not self._has_warned:
            log.warning("%s is HDR and is not tone-mapped; expect poorer masks", self._name)
            self._has_warned = True
        pixels: Image = self._reformatter.reformat(picture, format="rgb24").to_ndarray()
        turns = round(picture.rotation / 90) % 4
        if turns:
            pixels = cv2.rotate(pixels, TURNS[turns])
        return pixels, 1 / self._aspect if turns % 2 else self._aspect
