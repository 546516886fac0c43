"""The left eye of a stereo scope's picture, which would otherwise show everything twice."""

import struct
from dataclasses import replace
from fractions import Fraction
from typing import TYPE_CHECKING, NamedTuple

import cv2
import numpy as np

from robustsurg_deploy.support.arrays import Array, Image
from robustsurg_deploy.video.frame import Picture
from robustsurg_deploy.video.planes import MIN_PLANES_HEIGHT, Planes
from robustsurg_deploy.video.reading.options import Stereo
from robustsurg_deploy.video.reading.stereo_pairs import apparent_packing
from robustsurg_deploy.video.source import Omissions

if TYPE_CHECKING:  # a program that brings its own arrays need not load FFmpeg
    import av

ROWS, COLUMNS = 0, 1
# Width over height. An eye that is narrower or wider was squeezed to fit an ordinary frame.
NARROWEST_EYE, WIDEST_EYE = 0.97, 2.2
LOOK_EVERY = 50  # pictures, for a pair that has no tag


class Packing(NamedTuple):
    """How one picture holds two eyes."""

    axis: int  # the one that they share out
    alternates: bool = False  # line by line, not half and half
    left_is_second: bool = False


BY_NAME = {
    "side-by-side": Packing(COLUMNS),
    "top-bottom": Packing(ROWS),
    "line-by-line": Packing(ROWS, alternates=True),
}
# FFmpeg's AVStereo3DType.
MONO, UNSPECIFIED = 0, 8
BY_TAG = {1: Packing(COLUMNS), 2: Packing(ROWS), 5: Packing(COLUMNS)}
BY_TAG |= {6: Packing(ROWS, alternates=True), 7: Packing(COLUMNS, alternates=True)}
INVERTED = 1


class LeftEye:
    """One for each source. A picture that holds only one eye passes unchanged."""

    def __init__(self, choice: Stereo, omissions: Omissions) -> None:
        self._follows_tag = choice == "auto"
        self._omissions = omissions
        self._chosen = BY_NAME.get(choice)
        self._tagged: Packing | None = None
        self._is_in_doubt = choice == "auto"
        self._seen = 0

    def read_tag(self, decoded: "av.VideoFrame") -> None:
        """Call it on every decoded picture, taken or not: H.264 tags only its key frames."""
        if not (self._follows_tag and decoded.key_frame):
            return
        tag = decoded.side_data.get("STEREO3D")
        if tag is None:
            return
        kind, flags = struct.unpack_from("ii", bytes(tag))
        if kind == UNSPECIFIED:
            return
        self._is_in_doubt = False
        self._tagged = None
        if kind in BY_TAG:
            self._tagged = BY_TAG[kind]._replace(left_is_second=bool(flags & INVERTED))
        elif kind != MONO:
            self._omissions.note("its two eyes are mixed in a way that cannot be taken apart")

    def of_stored(self, picture: Picture) -> Picture:
        """A tag describes the picture before it is turned upright."""
        return _left_eye(picture, self._tagged) if self._tagged else picture

    def of_upright(self, picture: Picture) -> Picture:
        """A user describes the picture that a player shows."""
        if self._chosen:
            return _left_eye(picture, self._chosen)
        if self._is_in_doubt and self._seen % LOOK_EVERY == 0:
            self._warn_of_a_pair(picture.content)
        self._seen += 1
        return picture

    def _warn_of_a_pair(self, content: Image | Planes) -> None:
        grey = content.y if isinstance(content, Planes) else content[..., 1]
        if name := apparent_packing(grey):
            self._is_in_doubt = False
            self._omissions.note(
                "seems to hold both eyes of a stereo scope, so instruments count twice; "
                f"pass --stereo {name}, or --stereo off if it does not"
            )


def _left_eye(picture: Picture, packing: Packing) -> Picture:
    content, aspect = picture
    height, width = content.y.shape if isinstance(content, Planes) else content.shape[:2]
    shared_out = (height, width)[packing.axis]
    if shared_out < 2:
        return picture
    is_squeezed, aspect = _proportions(Fraction(width, height), aspect, packing.axis)

    def eye_of(values: Array) -> Array:
        half = _half(values, packing)
        return _doubled(half, packing.axis) if is_squeezed else np.ascontiguousarray(half)

    if not isinstance(content, Planes):
        return Picture(eye_of(content), aspect)

    def to_rgb() -> Image:
        return eye_of(content.to_rgb())

    eye_height = height if is_squeezed or packing.axis == COLUMNS else height // 2
    colour_planes_divide = shared_out % 4 == 0 and not packing.alternates
    if eye_height < MIN_PLANES_HEIGHT or not colour_planes_divide:
        return Picture(to_rgb(), aspect)
    y, u, v = map(eye_of, (content.y, content.u, content.v))
    return Picture(replace(content, y=y, u=u, v=v, convert=to_rgb), aspect)


def _proportions(pair_shape: Fraction, aspect: Fraction, axis: int) -> tuple[bool, Fraction]:
    """Whether an eye is squeezed to half its size, and its pixel aspect once that is undone.

    A file says so through its pixel aspect, or more often not at all.
    """
    if axis == COLUMNS:
        if aspect >= 2:
            return True, aspect / 2
        return pair_shape * aspect / 2 < NARROWEST_EYE, aspect
    if aspect <= 0.5:
        return True, aspect * 2
    return pair_shape * aspect * 2 > WIDEST_EYE, aspect


def _doubled(values: Array, axis: int) -> Array:
    across, down = (2, 1) if axis == COLUMNS else (1, 2)
    return cv2.resize(values, None, None, across, down, cv2.INTER_LINEAR)


def _half(values: Array, packing: Packing) -> Array:
    length = values.shape[packing.axis]
    half = length // 2
    if packing.alternates:
        lines = slice(int(packing.left_is_second), 2 * half, 2)
    else:
        lines = slice(length - half, None) if packing.left_is_second else slice(half)
    return values[lines] if packing.axis == ROWS else values[:, lines]
