"""Scenes that stand in for the views of which there are few real frames."""

import cv2
import numpy as np
from numpy.random import Generator

from robustsurg_deploy.support.arrays import Array, Image
from robustsurg_deploy.training.scope_views import cameras
from robustsurg_deploy.training.scope_views.cameras import HEIGHT, WIDTH

DRAPES = (40, 150, 115), (60, 120, 180), (110, 160, 200), (40, 100, 110), (120, 110, 175)
SKINS = (215, 170, 145), (190, 135, 105), (170, 160, 135), (125, 85, 60), (200, 135, 60)
GREYS = (150, 150, 150), (90, 100, 115), (215, 210, 200), (60, 60, 65)
WARM = (200, 110, 100), (210, 140, 150), (170, 80, 60), (220, 160, 90)  # as tissue is
WALLS = (150, 150, 160), (190, 170, 190), (200, 200, 205), (200, 160, 120), (90, 90, 100)


def _colour(random: Generator, *palettes: tuple[tuple[int, int, int], ...]) -> Array:
    palette = palettes[random.integers(len(palettes))]
    return np.array(palette[random.integers(len(palette))]) * np.exp(random.normal(0, 0.05, 3))


def room(photograph: Image, random: Generator) -> Image:
    """Part of a photograph, often in a cast, and out of focus as far things are to a scope."""
    scene = cameras.part_of(photograph, random, 0.35, 1)
    if random.random() < 0.65:
        cast = _colour(random, DRAPES, SKINS, GREYS, WARM, WARM)
        kept = random.uniform(0, 0.8)
        faded = kept * np.eye(3) + (1 - kept) / 3
        scene = cv2.transform(
            scene, (cast / max(scene[::8, ::8].mean(), 60))[:, None] * 0.8 * faded
        )
    _add_glints(scene, random)
    if random.random() < 0.7:
        scene = cameras.defocused(scene, np.exp(random.uniform(0, 2.8)))
    return cameras.fogged(scene, random, 0.9) if random.random() < 0.2 else scene


def close_up(random: Generator) -> Image:
    """Drapes, skin and gloves: a few matt surfaces, with folds, and mostly out of focus."""
    scene = _surface(random)
    for _ in range(random.integers(3)):
        field = cameras.smooth_field(random, *random.integers(2, 5, 2))
        scene = cameras.blended(scene, _surface(random), (40 * (field - 0.55)).clip(0, 1))
    for _ in range(random.integers(-3, 4)):  # cables, and the shafts of ports and instruments
        start, end = random.integers(0, (WIDTH, HEIGHT), (2, 2)).tolist()
        shade = (random.uniform(15, 230),) * 3
        cv2.line(scene, start, end, shade, int(random.integers(4, 50)), cv2.LINE_AA)
    if random.random() < 0.3:
        stains = cameras.smooth_field(random, 9, 16)
        blood = cameras.filled(np.array([130, 25, 25]))
        scene = cameras.blended(scene, blood, (8 * (stains - 0.82)).clip(0, 0.8))
    _add_glints(scene, random)
    return cameras.defocused(scene, np.exp(random.uniform(0, 3)))


def _add_glints(scene: Image, random: Generator) -> None:
    """Lamps and steel shine as wet tissue does."""
    around = random.uniform(0.2, 0.8, 2) * (WIDTH, HEIGHT)
    for _ in range(random.integers(-20, 12)):
        centre = random.normal(around, 70).astype(int).tolist()
        axes = np.exp(random.uniform(0.3, 2.5, 2)).astype(int).tolist()
        cv2.ellipse(scene, centre, axes, random.uniform(0, 180), 0, 360, (255,) * 3, cv2.FILLED)


def _surface(random: Generator) -> Image:
    light = 0.55 + 0.6 * cameras.smooth_field(random, 2, 3)
    if random.random() < 0.5:
        folds = cameras.smooth_field(random, *random.permutation([3, int(random.integers(4, 16))]))
        light *= 1 - random.uniform(0.2, 1.2) * np.abs(folds - 0.5)
    light *= 1 - random.uniform(0, 0.15) * cameras.smooth_field(random, 90, 160)
    return cameras.shaded(cameras.filled(_colour(random, DRAPES, SKINS, GREYS)), light)


def tube(beyond: Image, random: Generator) -> Image:
    """A trocar's wall, with a scene in its opening."""
    x, y = random.normal((WIDTH / 2, HEIGHT / 2), 40)
    distance = cameras.distances_from(x, y)
    radius = random.uniform(0.1, 0.36)
    rings = random.uniform(0, 0.12) * np.sin(random.uniform(3, 20) * np.log(distance + 0.01))
    glow = random.uniform(-0.4, 0.8) * np.exp(-np.abs(distance - radius) * random.uniform(4, 20))
    light = (0.8 + rings + glow) * (0.7 + 0.5 * cameras.smooth_field(random, 3, 4))
    wall = cameras.shaded(cameras.filled(_colour(random, WALLS)), light)
    wall = cv2.addWeighted(wall, 0.9, cameras.defocused(beyond, 12), random.uniform(0, 0.4), 0)
    if random.random() < 0.5:  # the bevelled end catches the light
        shift_x, shift_y = random.normal(0, 0.35 * radius * HEIGHT, 2)
        bevel = cameras.distances_from(x + shift_x, y + shift_y)
        wall = cameras.shaded(wall, 1 + ((radius - bevel) * 20).clip(0, 1))
    wall = cameras.defocused(wall, random.uniform(1, 5))
    opening = cv2.convertScaleAbs(beyond, alpha=random.uniform(0.2, 1))
    return cameras.blended(opening, wall, ((distance - radius) * random.uniform(20, 90)).clip(0, 1))
