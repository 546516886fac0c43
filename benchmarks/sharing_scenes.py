"""Real clips with stays outside the body spliced in and text burnt in, at known places."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import cv2
import numpy as np
from PIL import Image as Picture
from PIL import ImageDraw, ImageFont

from robustsurg_deploy.scope.finding import find_scope
from robustsurg_deploy.sharing.covering import covered, kept_mask
from robustsurg_deploy.support.arrays import Array, Image, Size
from robustsurg_deploy.support.pictures import read_image
from robustsurg_deploy.video.frame import evenly_timed, frame_at
from robustsurg_deploy.video.reading.sources import open_source
from robustsurg_deploy.video.writing.writer import VideoWriter

RATE = 25
SECONDS = 16
NAME = "DOE, Jane 03.04.1961"


@dataclass(frozen=True)
class Caption:
    """Places and heights are shares of the frame, and times are seconds."""

    place: tuple[float, float]
    start: float = 0
    end: float = SECONDS
    height: float = 0.035
    colour: tuple[int, int, int] = (255, 255, 255)
    speed: tuple[float, float] = (0, 0)
    fade: float = 0
    text: Callable[[float], str] = lambda time: NAME

    def ink(self, time: float, size: Size) -> Array | None:
        """From 0 to 255 for each pixel."""
        if not self.start <= time < self.end:
            return None
        x, y = (np.add(self.place, np.multiply(self.speed, time - self.start))) * size[::-1]
        opacity = min(1, (time - self.start + 0.02) / self.fade) if self.fade else 1
        layer = Picture.new("L", size[::-1])
        font = ImageFont.load_default(round(self.height * size[0]))
        ImageDraw.Draw(layer).text((x, y), self.text(time), round(255 * opacity), font)
        return np.asarray(layer)


CAPTIONS = {
    "name at the rim": Caption((0.02, 0.03)),
    "clock that ticks": Caption((0.55, 0.88), text=lambda time: f"10:42:{time + 7:05.2f}"),
    "small print": Caption((0.3, 0.93), height=0.02),
    "for one frame": Caption((0.3, 0.3), 1.0, 1.04),
    "for 0.3 s, in green": Caption((0.5, 0.2), 7.0, 7.3, colour=(0, 255, 0)),
    "for 0.5 s, in black": Caption((0.35, 0.5), 13.4, 13.9, colour=(0, 0, 0)),
    "fading in": Caption((0.45, 0.62), 7.4, 8.8, fade=0.6),
    "moving": Caption((0.2, 0.75), 1.2, 3.2, speed=(0.15, -0.05)),
    "sliding in": Caption((1.0, 0.1), 12.2, 16, speed=(-0.2, 0)),
}
STAYS = ((4.0, 5.2), (10.0, 10.2))  # the second is of five frames


def is_in_a_stay(index: int) -> bool:
    return any(start <= index / RATE < end for start, end in STAYS)


def looped(clip: Path) -> Iterator[Image]:
    source = open_source(clip)
    frames = itertools.chain.from_iterable(source.frames() for _ in itertools.count())
    return (frame.pixels for frame in itertools.islice(frames, RATE * SECONDS))


def pictures(clip: Path, rooms: Sequence[Path], captions: Sequence[Caption]) -> Iterator[Image]:
    """Each room is panned across, behind the clip's own scope."""
    for index, pixels in enumerate(looped(clip)):
        time = index / RATE
        height, width = size = pixels.shape[:2]
        for room, (start, end) in zip(rooms, STAYS, strict=False):
            if start <= time < end:
                left = round(100 * (time - start))
                wide = cv2.resize(read_image(room), (width + 200, height))
                pixels = covered(wide[:, left : left + width], kept_mask(size, find_scope(pixels)))
        picture = Picture.fromarray(pixels)
        for caption in captions:
            if (ink := caption.ink(time, size)) is not None:
                picture.paste(caption.colour, mask=Picture.fromarray(ink))
        yield np.asarray(picture)


def write_scene(path: Path, frames: Iterator[Image]) -> Path:
    writer = VideoWriter(path, Fraction(RATE))
    for slot, pixels in evenly_timed(frames, Fraction(RATE)):
        writer.write(frame_at(slot, pixels))
    writer.close()
    return path
