"""The one place that knows classes by name: their roles, their colours, and instruments' kinds."""

import colorsys
import re
import zlib
from collections.abc import Collection, Sequence
from typing import Literal

Role = Literal["background", "anatomy", "instrument", "equipment"]
Rgb = tuple[int, int, int]

GRASPER, HOOK, SPECIMEN_BAG, UNKNOWN_KIND = "grasper", "hook", "specimen_bag", "unknown"
CLIPPER, TROCAR = "clipper", "trocar"
# In the order of m2cai16's ids.
KINDS = (GRASPER, "bipolar", HOOK, "scissors", CLIPPER, "irrigator", SPECIMEN_BAG)
_BACKGROUND = frozenset({"background", "other", "tissue"})
_ANY_INSTRUMENT = frozenset(
    {"tool", "instrument", "surgical_tool", "surgical_instrument", "unknown_instrument"}
)
_INSTRUMENTS = _ANY_INSTRUMENT | {*KINDS}
_INSTRUMENT_WORDS = _INSTRUMENTS | {
    *("stapler", "forcep", "sealer", "dissector", "retractor", "applier", "applicator", "shear"),
    *("holder", "driver", "suction", "aspirator", "spatula", "scalpel", "morcellator", "clamp"),
    *("monopolar", "cautery", "electrode", "scissor", "manipulator", "probe", "tacker", "snare"),
}

# None is red, pink or brown, so all stand out from tissue.
_COLOURS: dict[str, Rgb] = {
    "abdominal_wall": (60, 100, 255),
    "liver": (185, 80, 255),
    "gastrointestinal_tract": (0, 165, 150),
    "fat": (240, 240, 240),
    GRASPER: (70, 235, 255),
    "connective_tissue": (170, 200, 110),
    "blood": (20, 40, 140),
    "cystic_duct": (0, 125, 30),
    HOOK: (255, 245, 0),
    "gallbladder": (60, 255, 60),
    "hepatic_vein": (140, 175, 255),
    "liver_ligament": (170, 255, 210),
    TROCAR: (110, 125, 140),
}
_KIND_COLOURS: dict[str, Rgb] = {
    GRASPER: _COLOURS[GRASPER],
    HOOK: _COLOURS[HOOK],
    "bipolar": (255, 150, 0),
    "scissors": (255, 60, 220),
    CLIPPER: (190, 255, 0),
    "irrigator": (0, 255, 170),
    SPECIMEN_BAG: (200, 180, 255),
    UNKNOWN_KIND: (160, 200, 225),
}
_GOLDEN_RATIO = 0.618034


def plain(name: str) -> str:
    """The spelling in which "Cystic duct" and "cystic_duct" are the same name."""
    return re.sub(r"[\s_-]+", "_", name.strip().casefold())


def same_name(first: str, second: str) -> bool:
    return plain(first).replace("_", "") == plain(second).replace("_", "")


def role_by_name(name: str) -> Role:
    """The role of a class whose file states none."""
    if plain(name) in _BACKGROUND:
        return "background"
    spellings = {plain(name), plain(name).removesuffix("s")}
    if TROCAR in spellings:
        return "equipment"
    return "instrument" if spellings & _INSTRUMENTS else "anatomy"


def sounds_like_an_instrument(name: str) -> bool:
    """A wider guess than `role_by_name`, for where the user can be told of it."""
    return any(word.removesuffix("s") in _INSTRUMENT_WORDS for word in plain(name).split("_"))


def kind_by_name(name: str) -> str:
    """What an instrument is called if all that is known of it is its class."""
    singular = plain(name).removesuffix("s")
    if singular in _ANY_INSTRUMENT:
        return UNKNOWN_KIND
    return next((kind for kind in KINDS if kind in (plain(name), singular)), name)


def catch_all_instrument(names: Collection[str]) -> str | None:
    """Of a model's instrument classes, the one that takes the kinds without a class."""
    by_kind = {kind_by_name(name): name for name in names}
    return by_kind.get(UNKNOWN_KIND) or by_kind.get(GRASPER)


def kind_colour(kind: str) -> Rgb:
    return _KIND_COLOURS.get(kind) or _spread_colour(zlib.crc32(kind.encode()))


def colours_for(names: Sequence[str], roles: Sequence[Role] | None = None) -> list[Rgb]:
    """Known classes keep their colour; others get well-spread hues from yellow to violet."""
    colours: list[Rgb] = []
    for index, (name, role) in enumerate(
        zip(names, roles or map(role_by_name, names), strict=True)
    ):
        usual = _COLOURS.get(name, _spread_colour(index))
        colours.append((0, 0, 0) if role == "background" else usual)
    return colours


def _spread_colour(index: int) -> Rgb:
    hue = 0.17 + 0.6 * (index * _GOLDEN_RATIO % 1)
    red, green, blue = (round(255 * c) for c in colorsys.hsv_to_rgb(hue, 0.85, 1))
    return red, green, blue
