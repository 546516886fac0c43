"""A frame with the model's outlines, as a start for a person to correct."""

from dataclasses import dataclass

from robustsurg_deploy.description.classes import Colour
from robustsurg_deploy.description.vocabulary import UNKNOWN_KIND, kind_colour
from robustsurg_deploy.runtime.segmenter import Segmenter
from robustsurg_deploy.sharing.covering import covered
from robustsurg_deploy.support.arrays import Array, Image, Size

ANY_INSTRUMENT = "instrument"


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
    regions = [each for each in regions if each.inside.any()]
    return Draft(name, covered(frame, kept), result.source.size, regions)
