"""A drawn operation with known masks, for demos and tests. It says nothing about accuracy.

Never change the drawing to suit a model. Models are judged on real frames.
"""

import functools
from collections.abc import Generator
from pathlib import Path

import cv2
import numpy as np
import PIL.Image
import yaml

from robustsurg_deploy.description.vocabulary import GRASPER, HOOK
from robustsurg_deploy.support.arrays import Array, Image, Mask, Size
from robustsurg_deploy.video.frame import DEFAULT_RATE, Frame, evenly_timed, frame_at
from robustsurg_deploy.video.source import Omissions
from robustsurg_deploy.video.span import Span, count_in_span

LABEL = "Synthetic phantom"
CLASSES = ("background", "abdominal_wall", "liver", "fat", "gallbladder", GRASPER, HOOK)
SIZE = (480, 854)
SECONDS = 8
SCENE = 720  # the side of the drawn anatomy, which the scope drifts over


@functools.lru_cache(maxsize=8)
def _draw_anatomy(seed: int) -> tuple[float, Image, Mask]:
    """Where in their cycle the motions start, the scene, and its labels."""
    random = np.random.default_rng(seed)
    phase = random.uniform(0, 6)

    def noise(cells: int) -> Array:
        coarse = random.normal(size=(cells, cells)).astype(np.float32)
        return cv2.resize(coarse, (SCENE, SCENE), interpolation=cv2.INTER_CUBIC)

    y, x = np.indices((SCENE, SCENE), np.float32) / SCENE
    y = y + 0.012 * noise(7)
    x = x + 0.012 * noise(7)
    along = (y - 0.47) - 0.45 * (x - 0.5)
    across = (x - 0.5) + 0.25 * (y - 0.47)
    liver = y > 0.33 - 0.5 * (x - 0.3) + 0.9 * (x - 0.55) ** 2
    gallbladder = (along / 0.2) ** 2 + ((across - 0.03) / (0.105 - 0.16 * along)) ** 2 < 1
    fat = y > 0.64 - 0.1 * x + 0.008 * noise(24)
    organs = [  # region, colour, grain, vessels, sheen
        ("abdominal_wall", y > -1, (170, 112, 104), 0.03, 0.35, 0),
        ("liver", liver, (112, 48, 58), 0.02, 0, 1),
        ("gallbladder", gallbladder, (190, 150, 135), 0.03, 0.7, 2),
        ("fat", fat, (235, 165, 72), 0.05, 0.45, 2),
    ]
    scene = np.zeros((SCENE, SCENE, 3), np.float32)
    labels = np.zeros((SCENE, SCENE), np.uint8)
    for name, region, colour, grain, vessels, sheen in organs:
        depth = cv2.GaussianBlur(region.astype(np.float32), (0, 0), 16)
        scene *= 1 - 0.8 * depth[..., None]  # the shadow it casts
        shade = (0.2 + 0.8 * depth) * (1 + 0.1 * noise(12) + grain * noise(60))
        vessel = vessels * np.exp(-((noise(16) + 0.2 * noise(70)) ** 2) / 0.004)
        vessel *= (0.5 + 0.5 * noise(9)).clip(0, 1)
        glint = sheen * 300 * (noise(190) + noise(8) - 2.85).clip(0)
        tissue = shade[..., None] * colour * (1 - vessel[..., None] * (0.3, 1, 0.8))
        scene[region] = (tissue + glint[..., None])[region]
        labels[region] = CLASSES.index(name)
    softened = cv2.GaussianBlur(scene, (0, 0), 0.9)
    return phase, softened.clip(0, 255).astype(np.uint8), labels


class Phantom:
    """The anatomy is drawn once from the seed; each frame adds camera motion and instruments."""

    def __init__(self, seed: int = 0, size: Size = SIZE) -> None:
        self._size = size
        self._phase, self._scene, self._labels = _draw_anatomy(seed)
        rows, columns = np.indices(size, np.float32)
        radius = np.hypot(rows - size[0] / 2, columns - size[1] / 2) / (0.68 * size[0])
        self._inside = (radius < 1).astype(np.uint8)
        light = (1.05 - 0.7 * radius**2) * np.clip((1 - radius) * 80, 0, 1)
        self._light = cv2.merge([(240 * light.clip(0, 1.05)).astype(np.uint8)] * 3)

    def view(self, time: float) -> Array:
        """2x3: where the camera shows each point of the anatomy."""
        height, width = self._size
        beat = time + self._phase
        centre = SCENE / 2 + 22 * np.sin(0.7 * beat), SCENE / 2 + 14 * np.sin(0.9 * beat + 1)
        zoom = height / SCENE * (1.62 + 0.06 * np.sin(0.5 * beat))
        view = cv2.getRotationMatrix2D(centre, 5 * np.sin(0.4 * beat), zoom)
        view[:, 2] += np.array([width / 2, height / 2]) - centre
        return view

    def instruments(self, time: float) -> dict[str, Array]:
        """Each one's port and tip, as (x, y) in the frame's pixels."""
        height, width = self._size
        beat = time + self._phase
        grasper_tip = -0.1 + 0.04 * np.sin(1.3 * beat), -0.2 + 0.04 * np.cos(beat)
        hook_tip = 0.2 + 0.12 * np.sin(1.1 * beat), 0.12 + 0.09 * np.sin(1.7 * beat)
        ends = {GRASPER: ((-0.9, -0.3), grasper_tip), HOOK: ((0.9, 0.35), hook_tip)}
        middle = np.array([width / 2, height / 2])
        return {name: middle + height * np.array(pair) for name, pair in ends.items()}

    def draw(self, time: float) -> tuple[Image, Mask]:
        """The frame at a time in seconds, and its mask of ids into CLASSES."""
        height, width = self._size
        warp = functools.partial(
            cv2.warpAffine, M=self.view(time), dsize=(width, height), borderMode=cv2.BORDER_REFLECT
        )
        image = warp(self._scene, flags=cv2.INTER_LINEAR)
        mask = warp(self._labels, flags=cv2.INTER_NEAREST)
        for name, (port, tip) in self.instruments(time).items():
            _draw_instrument(image, mask, name, port, tip, 0.055 * height)
        return cv2.multiply(image, self._light, scale=1 / 240), mask * self._inside


def _draw_instrument(
    image: Image, mask: Mask, name: str, port: Array, tip: Array, radius: float
) -> None:
    along = tip - port
    across = np.array([-along[1], along[0]]) / np.linalg.norm(along) * radius
    head = (225, 220, 210) if name == HOOK else (150, 145, 145)
    # Each part runs between two shares of the length, with a half-width at either end.
    parts = [(0, 0.78, 1.25, 0.75, (78, 78, 84)), (0.78, 1, 0.75, 0.25, head)]
    for start, stop, wide, narrow, colour in parts:
        for band in np.linspace(1, 0.15, 8):  # narrower and lighter, as on a cylinder
            near = port + start * along
            far = port + stop * along
            near_side = band * wide * across
            far_side = band * narrow * across
            corners = [near + near_side, far + far_side, far - far_side, near - near_side]
            points = np.round(corners).astype(np.int32)
            lit = [channel * (1.15 - 0.65 * band**2) for channel in colour]
            cv2.fillConvexPoly(image, points, lit, cv2.LINE_AA)
            cv2.fillConvexPoly(mask, points, (CLASSES.index(name),))


class PhantomSource:
    name = LABEL
    rate = DEFAULT_RATE
    is_live = False
    is_rate_assumed = False
    path: Path | None = None

    def __init__(self, span: Span | None = None, seconds: float = SECONDS) -> None:
        self._span = span or Span()
        self._seconds = seconds
        self.paths: list[Path] = []
        self.dropped = 0
        self.frame_count = count_in_span(self._span, self.rate, seconds)
        self.omissions = Omissions(self.name)

    def frames(self) -> Generator[Frame, None, None]:
        phantom, indices = Phantom(), range(round(self._seconds * self.rate))
        for slot, _ in self._span.of(evenly_timed(indices, self.rate)):
            yield frame_at(slot, phantom.draw(slot.time)[0])


def write_phantom_dataset(root: Path, videos: int = 4, frames: int = 8, size: Size = SIZE) -> None:
    """images/, masks/ and classes.yaml, with one anatomy a video."""
    for folder in "images", "masks":
        (root / folder).mkdir(parents=True, exist_ok=True)
    for video in range(videos):
        phantom = Phantom(video, size)
        for index in range(frames):
            image, mask = phantom.draw(0.8 * index)
            file_name = f"phantom{video}_{index}.png"
            PIL.Image.fromarray(image).save(root / "images" / file_name)
            PIL.Image.fromarray(mask).save(root / "masks" / file_name)
    classes = {"name": LABEL, "classes": {name: value for value, name in enumerate(CLASSES)}}
    (root / "classes.yaml").write_text(yaml.safe_dump(classes, sort_keys=False), "utf-8")
