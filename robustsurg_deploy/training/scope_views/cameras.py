"""What a scope, its camera and a recorder do to any scene, so that none of it tells the view."""

import string

import cv2
import numpy as np
from numpy.random import Generator

from robustsurg_deploy.support.arrays import Array, Image

HEIGHT, WIDTH = 360, 640
LETTERS = list(string.ascii_letters + string.digits + ":/-" + " " * 8)
MENU_COLOURS = (20, 80, 160), (40, 110, 190), (60, 60, 70), (200, 200, 200), (15, 15, 15)


def part_of(picture: Image, random: Generator, least: float, most: float) -> Image:
    """A window with that share of each side, at the working size and flipped at random."""
    height, width = picture.shape[:2]
    share = random.uniform(least, most)
    rows, columns = int(share * height), int(share * width)
    top, left = random.integers(height - rows + 1), random.integers(width - columns + 1)
    part = cv2.resize(picture[top : top + rows, left : left + columns], (WIDTH, HEIGHT))
    return part if random.random() < 0.4 else cv2.flip(part, int(random.integers(-1, 2)))


def smooth_field(random: Generator, rows: int, columns: int) -> Array:
    """Values around 0.5 that change about so many times down and across the picture."""
    coarse = random.random((rows, columns), np.float32)
    return cv2.resize(coarse, (WIDTH, HEIGHT), interpolation=cv2.INTER_CUBIC).clip(0, 1)


def blended(first: Image, second: Image, share_of_second: Array) -> Image:
    share = share_of_second.astype(np.float32)
    return cv2.blendLinear(first, second, 1 - share, share)


def filled(colour: Array) -> Image:
    pixel = colour.clip(0, 255).astype(np.uint8).reshape(1, 1, 3)
    return cv2.resize(pixel, (WIDTH, HEIGHT), interpolation=cv2.INTER_NEAREST)


def shaded(picture: Image, light: Array) -> Image:
    return cv2.multiply(picture, cv2.merge([light.astype(np.float32)] * 3), dtype=cv2.CV_8U)


def defocused(picture: Image, sigma: float) -> Image:
    if sigma < 3:
        return cv2.GaussianBlur(picture, (0, 0), sigma)
    small = cv2.resize(picture, (WIDTH // 4, HEIGHT // 4), interpolation=cv2.INTER_AREA)
    return cv2.resize(cv2.GaussianBlur(small, (0, 0), sigma / 4), (WIDTH, HEIGHT))


def fogged(picture: Image, random: Generator, most: float) -> Image:
    fog = filled(random.uniform(110, 220) * random.uniform(0.93, 1.07, 3))
    return blended(
        picture, fog, random.uniform(0.3, 1) * most * (0.5 + smooth_field(random, 3, 4) / 2)
    )


def exposed(picture: Image, random: Generator) -> Image:
    """With another white balance, saturation and brightness, from dim to overexposed."""
    saturation = random.uniform(0.6, 1.3)
    mixing = saturation * np.eye(3) + (1 - saturation) / 3
    gains = np.exp(random.normal(0, 0.3) + random.normal(0, 0.07, 3))
    curve = 255 * np.linspace(0, 1, 256) ** np.exp(random.normal(0, 0.2))
    return cv2.LUT(cv2.transform(picture, gains[:, None] * mixing), curve.astype(np.uint8))


def distances_from(x: float, y: float) -> Array:
    """Of each pixel, in heights."""
    across, down = np.arange(WIDTH, dtype=np.float32) - x, np.arange(HEIGHT, dtype=np.float32) - y
    return np.sqrt(across**2 + down[:, None] ** 2).astype(np.float32) / HEIGHT


def through_scope(picture: Image, random: Generator) -> Image:
    """Darker towards the rim, mostly behind a circle, and with a sensor's noise."""
    distance = distances_from(*random.normal((WIDTH / 2, HEIGHT / 2), 15))
    radius = random.uniform(0.48, 0.9) if random.random() < 0.7 else 1.2
    light = 1 - random.uniform(0, 0.6) * (distance / radius) ** 2
    noise = random.standard_normal((HEIGHT // 2, WIDTH // 2), np.float32)
    light += random.uniform(0, 0.025) * cv2.resize(noise, (WIDTH, HEIGHT))
    return shaded(picture, light * ((radius - distance) * random.uniform(40, 200)).clip(0, 1))


def recorded(frame: Image, random: Generator) -> Image:
    """Sometimes with lettering or a device's menu, and compressed."""
    frame = frame.copy()
    if random.random() < 0.2:
        _draw_menu(frame, random)
    if random.random() < 0.3:
        for _ in range(random.integers(1, 4)):
            _write(frame, random, random.uniform(0, 0.75), random.uniform(0.85, 1.2) % 1)
    quality = cv2.IMWRITE_JPEG_QUALITY, int(random.integers(45, 98))
    decoded = cv2.imdecode(cv2.imencode(".jpg", frame, quality)[1], cv2.IMREAD_COLOR)
    assert decoded is not None
    return decoded


def _write(frame: Image, random: Generator, across: float, down: float) -> None:
    height, width = frame.shape[:2]
    text = "".join(random.choice(LETTERS, random.integers(6, 20)))
    corner = int(across * width), int(down * height)
    scale = random.uniform(1, 1.8) * height / 1000
    thickness = max(1, height // 400)
    cv2.putText(frame, text, corner, cv2.FONT_HERSHEY_SIMPLEX, scale, (240,) * 3, thickness)


def _draw_menu(frame: Image, random: Generator) -> None:
    height, width = frame.shape[:2]
    colour = MENU_COLOURS[random.integers(len(MENU_COLOURS))]
    left, top = random.uniform(0, 0.6, 2)
    right, bottom = left + random.uniform(0.2, 0.36), top + random.uniform(0.15, 0.38)
    frame[int(top * height) : int(bottom * height), int(left * width) : int(right * width)] = colour
    for down in np.arange(top + 0.05, bottom, 0.06):
        _write(frame, random, left + 0.01, down)
    if random.random() < 0.6:  # a bar of icons
        frame[height // 20 : -height // 10, width // 25 : width // 10] = colour
        for down in np.arange(0.1, 0.85, 0.11):
            centre = int(0.07 * width), int(down * height)
            cv2.circle(frame, centre, height // 45, (220, 230, 240), max(1, height // 150))
