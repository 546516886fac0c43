"""The writing and insets that the cleaning of stills misses, and what it covers wrongly."""

import io
import itertools
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import PIL.Image
import PIL.ImageDraw
import PIL.ImageFont

from benchmarks.accuracy import pictures
from benchmarks.common import Figures
from robustsurg_deploy.scope.finding import find_scope
from robustsurg_deploy.scope.geometry import Box
from robustsurg_deploy.sharing.covering import kept_mask
from robustsurg_deploy.sharing.panels import find_panels
from robustsurg_deploy.sharing.stills import PAGE_SIDE
from robustsurg_deploy.sharing.text import FULL_SIDE, TextFinder
from robustsurg_deploy.support.arrays import Array, Image, evenly_chosen

SIZE = (1080, 1920)
GRID = (4, 3)  # each cell of a frame gets one text
FRAMES = 16
VISIBLE = 20  # grey levels by which a stroke must differ from what is under it
MISSED_SHARE = 0.02  # of a text's visible strokes, or an inset's area
FONTS = ("DejaVuSans.ttf", "DejaVuSansMono.ttf", "DejaVuSerif.ttf", "DejaVuSans-Bold.ttf")
NAMES = ("DOE, Jane", "Roe R. 04.07.1961", "Dr Example OR 3", "ID A-20417 F")


@dataclass(frozen=True)
class Writing:
    pixels: int = 24  # the font's size
    colour: tuple[int, int, int] = (255, 255, 255)
    opacity: float = 1
    degrees: int = 0
    gain: float = 1  # of the tissue under it
    texts: tuple[str, ...] = NAMES


WRITINGS = {
    "10 px": Writing(10),
    "14 px": Writing(14),
    "24 px": Writing(),
    "48 px": Writing(48),
    "150 px": Writing(150, texts=("DOE", "Roe", "1961")),
    "yellow": Writing(colour=(255, 230, 0)),
    "green": Writing(colour=(0, 220, 60)),
    "red": Writing(colour=(255, 0, 0)),
    "black": Writing(colour=(0, 0, 0)),
    "half transparent": Writing(opacity=0.5),
    "quarter opaque": Writing(opacity=0.25),
    "on glare": Writing(gain=2.2),
    "turned 30": Writing(degrees=30),
    "turned 90": Writing(degrees=90),
    "digits": Writing(texts=("20417733", "12:41:07", "1961-07-04", "47")),
    "other scripts": Writing(texts=("Иванова Мария", "Παπαδάκη", "ישראלה כהן", "فاطمة حسن")),
}


def ink_of(writing: Writing, random: np.random.Generator) -> Array:
    """From 0 to 1, cropped to the strokes."""
    font = PIL.ImageFont.truetype(str(random.choice(FONTS)), writing.pixels)
    sheet = PIL.Image.new("L", (800, 800))
    text = str(random.choice(writing.texts))
    PIL.ImageDraw.Draw(sheet).text((400, 400), text, 255, font, anchor="mm")
    sheet = sheet.rotate(writing.degrees, PIL.Image.Resampling.BICUBIC)
    return np.asarray(sheet.crop(sheet.getbbox())) / 255


def compressed(frame: Image) -> Image:
    file = io.BytesIO()
    PIL.Image.fromarray(frame).save(file, "JPEG", quality=75)
    return np.array(PIL.Image.open(file))


def written_frames(
    frames: list[Image], seed: int, count: int
) -> Iterator[tuple[Image, dict[str, Array]]]:
    """Each with the rows and columns of its texts' visible strokes. Some touch the frame's edge."""
    random = np.random.default_rng(seed)
    names = itertools.cycle(WRITINGS)
    cell = np.floor_divide(SIZE, GRID)
    for plain in frames:
        frame = cv2.resize(plain, SIZE[::-1], interpolation=cv2.INTER_CUBIC)
        strokes = {}
        for place, name in zip(
            random.permutation(list(np.ndindex(GRID)))[:count], names, strict=False
        ):
            writing = WRITINGS[name]
            ink = ink_of(writing, random)[: cell[0], : cell[1]]
            corner = place * cell + (cell - ink.shape) * random.uniform(-0.2, 1.2, 2).clip(0, 1)
            top, left = corner.astype(int)
            under = Box(top, left, top + ink.shape[0], left + ink.shape[1]).crop(frame)
            if writing.gain > 1:
                rows, columns = np.ogrid[-top : SIZE[0] - top, -left : SIZE[1] - left]
                spot = np.exp(-(rows**2 + (columns - ink.shape[1] / 2) ** 2) / 150**2)[..., None]
                frame[:] = (frame * (1 + (writing.gain - 1) * spot)).clip(0, 255)
            change = (np.array(writing.colour) - under) * (writing.opacity * ink)[..., None]
            under[:] = under + change
            is_visible = np.abs(change).mean(axis=2) >= VISIBLE
            if is_visible.sum() > 0.5 * (ink > 0.5).sum():
                strokes[name] = np.argwhere(is_visible) + np.array([top, left])
        yield compressed(frame), strokes


def box_mask(frame: Image, boxes: list[Box]) -> Array:
    mask = np.zeros(frame.shape[:2], bool)
    for box in boxes:
        box.crop(mask)[:] = True
    return mask


def missed_texts(frames: list[Image], side: int, count: int) -> Figures:
    """Texts count wherever they are, although those outside the scope's picture go with it."""
    finder = TextFinder(side=side)
    left: dict[str, list[float]] = defaultdict(list)
    for frame, strokes in written_frames(frames, seed=count, count=count):
        is_covered = box_mask(frame, finder(frame))
        for name, places in strokes.items():
            left[name].append(1 - is_covered[tuple(places.T)].mean())
    return {
        name: {
            "texts": len(left[name]),
            "partly_left": sum(int(MISSED_SHARE < share <= 0.5) for share in left[name]),
            "missed": sum(int(share > 0.5) for share in left[name]),
        }
        for name in WRITINGS
    }


def with_inset(frame: Image, photograph: Image, random: np.random.Generator) -> tuple[Image, Box]:
    """In a corner, a little off one, or as a panel down one side."""
    height, width = frame.shape[:2]
    down, across = (random.uniform(0.2, 0.4) * np.array([height, width])).astype(int)
    gap = int(random.choice([0, 0.03 * height]))
    if random.random() < 0.25:
        down, gap = height, 0
    top = int(random.choice([gap, height - down - gap]))
    left = int(random.choice([gap, width - across - gap]))
    box = Box(top, left, top + down, left + across)
    frame = frame.copy()
    box.crop(frame)[:] = cv2.resize(photograph, (across, down))
    return compressed(frame), box


def missed_insets(frames: list[Image], photographs: list[Image], seed: int = 1) -> Figures:
    random = np.random.default_rng(seed)
    left, left_by_scope = [], []
    for plain, photograph in zip(frames, itertools.cycle(photographs)):
        frame, box = with_inset(plain, photograph, random)
        scope = find_scope(frame)
        left.append(box.crop(kept_mask(frame.shape[:2], scope, find_panels(frame))).mean())
        left_by_scope.append(box.crop(kept_mask(frame.shape[:2], scope)).mean())
    return {
        "insets": len(left),
        "partly_left": sum(int(MISSED_SHARE < share <= 0.5) for share in left),
        "missed": sum(int(share > 0.5) for share in left),
        "not_gone_by_the_scope_alone": sum(int(share > MISSED_SHARE) for share in left_by_scope),
    }


def covered_picture(frames: list[Image]) -> Figures:
    """Of the scope's picture, in frames as they are. It includes writing that is really there."""
    finder = TextFinder()
    shares = []
    for frame in frames:
        is_covered = box_mask(frame, [*finder(frame), *find_panels(frame)])
        shares.append(is_covered[kept_mask(frame.shape[:2], find_scope(frame)) > 0].mean())
    return {
        "frames": len(frames),
        "untouched": shares.count(0),
        "mean_percent": round(100 * float(np.mean(shares)), 2),
        "most_percent": round(100 * float(max(shares)), 2),
    }


def readings_found(frames: list[Image]) -> Figures:
    """Intermountain's device writes two lines, 6 pixels high, in the lower left corner."""
    finder = TextFinder()
    left = []
    for frame in frames:
        corner = Box(325, 15, 360, 125)
        is_stroke = corner.crop(frame).min(axis=2) > 110
        if 50 < is_stroke.sum() < 1000:  # else it has none, or the picture is behind them
            left.append(1 - corner.crop(box_mask(frame, finder(frame)))[is_stroke].mean())
    return {"frames": len(left), "not_all_covered": sum(int(s > MISSED_SHARE) for s in left)}


def measure(data: Path) -> Figures:
    def some(name: str, count: int) -> list[Image]:
        return evenly_chosen(list(pictures(data / name)), count)

    native = evenly_chosen(list(pictures(data / "videos/hysterectomy_1080p.mp4", 25)), 4)
    frames = [*native, *some("sages/val", FRAMES - len(native))]
    sides = FULL_SIDE, PAGE_SIDE
    unseen = [*some("sages/val", 80), *some("endoscapes/val/images", 70)]
    return {
        "twelve_a_frame": {str(side): missed_texts(frames, side, 12) for side in sides},
        "one_a_frame": {
            str(side): missed_texts(unseen[: len(WRITINGS)], side, 1) for side in sides
        },
        "real_readings": readings_found(some("intermountain/cholecystectomy", 20)),
        "insets": missed_insets(unseen, some("photographs", 200)[-50:]),
        "covered": {
            name: covered_picture(some(name, 20))
            for name in ("endoscapes/val/images", "robustmis/val/images", "sages/val")
        }
        | {"hysterectomy at 1080p": covered_picture(native)},
    }
