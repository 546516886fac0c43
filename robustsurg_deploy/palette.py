"""Class colours. None is red, pink or brown, so all stand out from tissue."""

import colorsys
from collections.abc import Sequence

from robustsurg_deploy.description import Colour

# Classes that mean "nothing of interest"; they are never painted.
UNPAINTED = frozenset({"background", "other", "tissue"})
INSTRUMENTS = frozenset({"grasper", "hook", "tool", "instrument"})

NAMED: dict[str, Colour] = {
    "abdominal_wall": (60, 100, 255),
    "liver": (185, 80, 255),
    "gastrointestinal_tract": (0, 165, 150),
    "fat": (240, 240, 240),
    "grasper": (70, 235, 255),
    "connective_tissue": (170, 200, 110),
    "blood": (20, 40, 140),
    "cystic_duct": (0, 125, 30),
    "hook": (255, 245, 0),
    "gallbladder": (60, 255, 60),
    "hepatic_vein": (140, 175, 255),
    "liver_ligament": (170, 255, 210),
}
GOLDEN_RATIO = 0.618034


def colours_for(names: Sequence[str]) -> list[Colour]:
    """Known classes keep their colour; others get well-spread hues from yellow to violet."""
    colours: list[Colour] = []
    for index, name in enumerate(names):
        hue = 0.17 + 0.6 * (index * GOLDEN_RATIO % 1)
        red, green, blue = (round(255 * c) for c in colorsys.hsv_to_rgb(hue, 0.85, 1))
        colours.append((0, 0, 0) if name in UNPAINTED else NAMED.get(name, (red, green, blue)))
    return colours
