"""A frame with the model's outlines, as a start for a person to correct."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from robustsurg_deploy.description.classes import Colour
from robustsurg_deploy.description.vocabulary import UNKNOWN_KIND, kind_colour
from robustsurg_deploy.runtime.segmenter import Segmenter
from robustsurg_deploy.sharing.covering import covered
from robustsurg_deploy.support.arrays import Array, Image, Size

ANY_INSTRUMENT = "instrument"
SPECK_SHARE = 0.005  # of the frame; a smaller island or hole takes longer to check than to draw
LEAST_SHARE = 0.002  # for an instrument's pieces, and the largest of a class such as a duct
SLIVER_SHARE = 0.01  # of the frame's longer side; tissue that is narrower is a fringe


@dataclass(frozen=True)
class Region:
    name: str
    inside: Array  # HxW bool
    is_instrument: bool  # then it is one object, however many pieces it shows


@dataclass(frozen=True)
class Draft:
    name: str
    picture: Image  # cleaned
    size: Size
    regions: list[Region]


def label_colours(segmenter: Segmenter) -> dict[str, Colour]:
    """The names on offer: validated anatomy, each kind of instrument, and one for any other."""
    classes = segmenter.description.classes
    anatomy = {
        info.name: info.colour for info in classes if info.role == "anatomy" and info.validated
    }
    kinds = [*segmenter.instrument_names, UNKNOWN_KIND] if segmenter.instrument_names else []
    return anatomy | {_label(kind): kind_colour(kind) for kind in kinds}


def _label(kind: str) -> str:
    return ANY_INSTRUMENT if kind == UNKNOWN_KIND else kind


def draft_of(name: str, frame: Image, kept: Array, segmenter: Segmenter) -> Draft:
    """The model sees the frame as it was. The picture and the outlines have only what is kept."""
    result = segmenter(frame)
    is_kept = kept > 0
    offered = label_colours(segmenter)
    regions = [
        Region(info.name, (result.mask == index) & is_kept, False)
        for index, info in enumerate(segmenter.description.classes)
        if info.role == "anatomy" and info.name in offered
    ]
    regions += [Region(_label(each.name), each.mask & is_kept, True) for each in result.instruments]
    pieces, shares = _pieces(result.unlisted_pixels() & is_kept)
    regions += [
        Region(ANY_INSTRUMENT, pieces == piece, True)
        for piece in np.flatnonzero(shares >= SPECK_SHARE)
    ]
    return Draft(name, covered(frame, kept), result.source.size, tidied(regions, is_kept))


def tidied(regions: list[Region], is_kept: Array) -> list[Region]:
    """Without specks and fringes, and without the small holes in tissue that nothing else fills."""
    regions = [replace(each, inside=_without_specks(each)) for each in regions]
    regions = [each for each in regions if each.inside.any()]
    is_free = is_kept & ~np.any([each.inside for each in regions], axis=0)
    return [
        each if each.is_instrument else replace(each, inside=_filled(each.inside, is_free))
        for each in regions
    ]


def _pieces(inside: Array) -> tuple[Array, Array]:
    """Each pixel's piece, which is 0 outside, and each piece's share of the frame."""
    _, pieces, stats, _ = cv2.connectedComponentsWithStats(inside.astype(np.uint8), connectivity=4)
    shares = stats[:, cv2.CC_STAT_AREA] / inside.size
    shares[0] = 0
    return pieces, shares


def _without_specks(region: Region) -> Array:
    inside: Array = region.inside.astype(np.uint8)
    if not region.is_instrument:
        width = int(SLIVER_SHARE * max(inside.shape)) | 1
        disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (width, width))
        inside = cv2.morphologyEx(inside, cv2.MORPH_OPEN, disc)
    pieces, shares = _pieces(inside)
    least = LEAST_SHARE if region.is_instrument else np.clip(shares.max(), LEAST_SHARE, SPECK_SHARE)
    return (shares >= least)[pieces]


def _filled(inside: Array, is_free: Array) -> Array:
    gaps, shares = _pieces(~inside)
    is_filled = shares < SPECK_SHARE
    is_filled[gaps[~is_free]] = False
    return inside | is_filled[gaps]
