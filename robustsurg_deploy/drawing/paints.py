"""What an overlay can paint: each class of tissue or equipment, and each kind of instrument."""

from collections.abc import Sequence
from dataclasses import dataclass

from robustsurg_deploy.description.classes import ClassInfo
from robustsurg_deploy.description.model import ModelDescription
from robustsurg_deploy.description.vocabulary import (
    UNKNOWN_KIND,
    kind_by_name,
    kind_colour,
    plain,
)
from robustsurg_deploy.support.errors import InputError


@dataclass(frozen=True)
class Paint:
    info: ClassInfo
    class_ids: tuple[int, ...]  # whose pixels it takes, where they are of no listed instrument


def paints_of(description: ModelDescription) -> list[Paint]:
    """The classes, and then the kinds in place of the instruments' classes."""
    classes = description.classes
    paints = [
        Paint(info, (index,)) for index, info in enumerate(classes) if info.role != "instrument"
    ]
    instrument_ids = description.class_ids("instrument")
    # What is no instrument as a whole has no learnt kind either.
    unlearnt = set(description.kinds) - set(description.learnt_kinds)
    by_class = {index: kind_by_name(classes[index].name) for index in instrument_ids}
    rests = {index: kind if kind in unlearnt else UNKNOWN_KIND for index, kind in by_class.items()}
    for kind in dict.fromkeys([*description.kinds, UNKNOWN_KIND] if instrument_ids else []):
        class_id = description.class_of_kind(kind)
        is_validated = class_id is None or classes[class_id].validated
        info = ClassInfo(
            name=kind, colour=kind_colour(kind), validated=is_validated, role="instrument"
        )
        paints.append(Paint(info, tuple(index for index in rests if rests[index] == kind)))
    return paints


def chosen_paints(description: ModelDescription, wanted: Sequence[str] | None) -> list[Paint]:
    """`wanted` holds names of classes, kinds or groups. None means all that are validated."""
    paints = paints_of(description)
    every = [each for each in paints if each.info.role != "background"]
    usual = [each for each in every if each.info.validated]
    if wanted is None:
        return usual
    groups = {
        "instruments": [each for each in usual if each.info.role == "instrument"],
        "anatomy": [each for each in usual if each.info.role == "anatomy"],
        "all": every,
    }
    own = {plain(each.info.name): [each] for each in paints}
    choices = groups | _by_instrument_class(description, paints) | own
    for name in wanted:
        if plain(name) not in choices:
            known = ", ".join([*groups, *(each.info.name for each in paints)])
            raise InputError(f"unknown class '{name}'; choose from {known}")
    return [each for each in paints if any(each in choices[plain(name)] for name in wanted)]


def _by_instrument_class(
    description: ModelDescription, paints: list[Paint]
) -> dict[str, list[Paint]]:
    """A class that is named after no kind, such as "tool", stands for the kinds that it takes."""
    kinds = [each for each in paints if each.info.role == "instrument"]
    return {
        plain(description.classes[index].name): [
            each for each in kinds if description.class_of_kind(each.info.name) == index
        ]
        for index in description.class_ids("instrument")
    }
