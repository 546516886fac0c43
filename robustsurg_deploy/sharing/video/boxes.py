"""Arithmetic on the boxes that cover text."""

import math

from robustsurg_deploy.scope.geometry import Box
from robustsurg_deploy.support.arrays import Size


def grown(box: Box, down: int, across: int, size: Size) -> Box:
    """On both sides, as far as the frame goes."""
    return Box(
        max(0, box.top - down),
        max(0, box.left - across),
        min(size[0], box.bottom + down),
        min(size[1], box.right + across),
    )


def joined(first: Box, second: Box) -> Box:
    return Box(*map(min, first[:2], second[:2]), *map(max, first[2:], second[2:]))


def shifted(box: Box, down: int, across: int) -> Box:
    return Box(box.top + down, box.left + across, box.bottom + down, box.right + across)


def rescaled(box: Box, size: Size, target: Size) -> Box:
    """Rounded outwards."""
    down, across = target[0] / size[0], target[1] / size[1]
    return Box(
        math.floor(box.top * down),
        math.floor(box.left * across),
        min(target[0], math.ceil(box.bottom * down)),
        min(target[1], math.ceil(box.right * across)),
    )


def is_within(inner: Box, outer: Box, slack: float = 0) -> bool:
    top, left, bottom, right = (a - b for a, b in zip(inner, outer, strict=True))
    return max(-top, -left, bottom, right) <= slack


def is_same_place(first: Box, second: Box) -> bool:
    """As far as two sightings of one line of text agree."""
    slack = min(*first.size, *second.size) / 3
    return is_within(first, second, slack) and is_within(second, first, slack)
