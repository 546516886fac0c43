"""The legend and the notes on an overlay. Each is rendered once and then stamped."""

import functools
from collections.abc import Sequence

import numpy as np
import PIL.Image
import PIL.ImageDraw
import PIL.ImageFont

from robustsurg_deploy.description.classes import ClassInfo, Colour
from robustsurg_deploy.drawing.canvas import Canvas
from robustsurg_deploy.support.arrays import Image

Entries = tuple[tuple[str, Colour], ...]
PANEL = (16, 16, 20)
AMBER = (255, 190, 40)
MIN_HEIGHT = 96  # on a smaller frame the text would hide the picture


def class_title(info: ClassInfo) -> str:
    return info.name.replace("_", " ") + ("" if info.validated else " (not validated)")


def draw_legend(canvas: Canvas, entries: Entries) -> None:
    if entries and canvas.size[0] >= MIN_HEIGHT:
        canvas.stamp(render(entries, *canvas.size), canvas.size[0], 0)


def draw_notes(canvas: Canvas, notes: Sequence[str]) -> None:
    if notes and canvas.size[0] >= MIN_HEIGHT:
        canvas.stamp(render(tuple((note, AMBER) for note in notes), *canvas.size), 0, 0)


@functools.lru_cache(maxsize=64)
def render(entries: Entries, frame_height: int, frame_width: int) -> Image:
    """A swatch and a text for each entry, wrapped to the frame's width."""
    em = max(9, round(min(frame_height, frame_width * 0.6) / 34))
    font = PIL.ImageFont.load_default(em)
    line = round(1.6 * em)
    places: list[tuple[int, int]] = []
    x = em // 2
    y = 0
    width = 0
    for text, _ in entries:
        length = round(font.getlength(text) + 2.1 * em)
        if places and x + length > frame_width:
            x, y = em // 2, y + line
        places.append((x, y + line // 2))
        x += length
        width = max(width, x)
    width, height = (side + side % 2 for side in (min(width, frame_width), y + line))
    panel = PIL.Image.new("RGB", (width, height), PANEL)
    draw = PIL.ImageDraw.Draw(panel)
    for (text, colour), (x, middle) in zip(entries, places, strict=True):
        swatch = x, middle - 0.4 * em, x + 0.8 * em, middle + 0.4 * em
        draw.rounded_rectangle(swatch, em // 5, colour)
        draw.text((x + 1.2 * em, middle), text, "white", font, anchor="lm")
    return np.asarray(panel)
