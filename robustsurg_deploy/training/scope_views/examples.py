"""Seeded frames of each view, from real ones and from stand-ins."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.random import Generator

from robustsurg_deploy.description.views import View
from robustsurg_deploy.scope.finding import find_scope
from robustsurg_deploy.support.arrays import Image
from robustsurg_deploy.support.pictures import read_image
from robustsurg_deploy.training.scope_views import cameras, stand_ins
from robustsurg_deploy.video.phantom import Phantom

Files = Sequence[Path]


@dataclass(frozen=True)
class Material:
    inside: Sequence[Files]  # one entry a set, so that a large set does not drown a small one
    trocar: Files
    outside: Files
    photographs: Files


def examples(material: Material, count: int) -> Iterator[tuple[View, Image]]:
    """A smaller count gives the first of the same frames."""
    turns = [(view, make) for view, make, times in _MIX for _ in range(times)]
    for number in range(count):
        view, make = turns[number % len(turns)]
        random = np.random.default_rng(number)
        yield view, cameras.recorded(make(material, random), random)


def filmed(scene: Image, random: Generator) -> Image:
    return cameras.through_scope(cameras.exposed(scene, random), random)


def _one_of(files: Files, random: Generator) -> Image:
    return read_image(files[int(random.integers(len(files)))])


def _within_scope(frame: Image, random: Generator) -> Image:
    """A part of the scope's picture with next to none of its rim."""
    picture = find_scope(frame).box.crop(frame)
    rows, columns = (side // 10 for side in picture.shape[:2])
    return cameras.part_of(picture[rows:-rows, columns:-columns], random, 0.7, 1)


def _real_inside(material: Material, random: Generator) -> Image:
    weights = np.sqrt([len(files) for files in material.inside])
    return _one_of(material.inside[random.choice(len(weights), p=weights / weights.sum())], random)


def _varied_inside(material: Material, random: Generator) -> Image:
    scene = _within_scope(_real_inside(material, random), random)
    if random.random() < 0.3:
        scene = cameras.defocused(scene, random.uniform(0.7, 3.5))
    if random.random() < 0.3:
        scene = cameras.fogged(scene, random, 0.65)
    return filmed(scene, random)


def _phantom(material: Material, random: Generator) -> Image:
    return Phantom(int(random.integers(4))).draw(random.uniform(0, 20))[0]


def _real_trocar(material: Material, random: Generator) -> Image:
    frame = cameras.part_of(_one_of(material.trocar, random), random, 0.8, 1)
    return cameras.exposed(frame, random)


def _drawn_trocar(material: Material, random: Generator) -> Image:
    tissue = _within_scope(_real_inside(material, random), random)
    return filmed(stand_ins.tube(tissue, random), random)


def _real_outside(material: Material, random: Generator) -> Image:
    frame = _one_of(material.outside, random)
    if random.random() < 0.3:
        return cameras.exposed(frame, random)
    scene = _within_scope(frame, random)
    return filmed(stand_ins.room(scene, random) if random.random() < 0.5 else scene, random)


def _room(material: Material, random: Generator) -> Image:
    return filmed(stand_ins.room(_one_of(material.photographs, random), random), random)


def _close_up(material: Material, random: Generator) -> Image:
    return filmed(stand_ins.close_up(random), random)


_MIX: tuple[tuple[View, Callable[[Material, Generator], Image], int], ...] = (
    ("inside", _real_inside, 13),
    ("inside", _varied_inside, 9),
    ("inside", _phantom, 1),
    ("trocar", _real_trocar, 2),
    ("trocar", _drawn_trocar, 3),
    ("outside", _real_outside, 3),
    ("outside", _room, 14),
    ("outside", _close_up, 5),
)
