"""The one place that matches a dataset's classes with a model's. Either may be the coarser."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from robustsurg_deploy.data.labels import LabelSet
from robustsurg_deploy.description.vocabulary import (
    KINDS,
    UNKNOWN_KIND,
    Role,
    catch_all_instrument,
    kind_by_name,
    role_by_name,
    same_name,
)
from robustsurg_deploy.support.arrays import IGNORE, Mask
from robustsurg_deploy.support.errors import InputError


@dataclass(frozen=True)
class Alignment:
    """Shared classes, and 256-entry tables that take each side's ids to them."""

    names: tuple[str, ...]
    from_truth: Mask
    from_model: Mask  # len(names) for a model class that the data has no word for
    left_out: tuple[str, ...] = ()  # the data's classes that the model has no word for


def identity(names: Sequence[str]) -> Alignment:
    """For a model that has just the data's classes."""
    ids = np.arange(256, dtype=np.uint8)
    return Alignment(tuple(names), ids, ids)


def counterparts(
    labels: LabelSet, model_classes: Sequence[str], roles: Sequence[Role] | None = None
) -> dict[str, set[int]]:
    """For each of the data's classes, the model's that stand for it: by name, `includes` or role.

    By role, a "tool" is every instrument not named otherwise, and a kind that the model has no
    class for is in the class where the model puts any instrument.
    """
    matched = {
        name: {
            i
            for i, own in enumerate(model_classes)
            for n in (name, *label.includes)
            if same_name(own, n)
        }
        for name, label in labels.classes.items()
    }
    instruments = {
        index: model_classes[index]
        for index, role in enumerate(roles or map(role_by_name, model_classes))
        if role == "instrument"
    }
    fallback = {
        index
        for index, name in instruments.items()
        if name == catch_all_instrument(instruments.values())
    }
    free = set(instruments).difference(*matched.values())
    for name, role in zip(labels.names, labels.roles, strict=True):
        if role == "instrument" and not matched[name]:
            kind = kind_by_name(name)
            named = {index for index, own in instruments.items() if kind_by_name(own) == kind}
            if kind == UNKNOWN_KIND:
                matched[name] = free or fallback
            elif kind in KINDS:
                matched[name] = named or fallback
    return matched


def align(
    labels: LabelSet,
    model_classes: Sequence[str],
    merge_into_rest: Collection[str] = (),
    roles: Sequence[Role] | None = None,
) -> Alignment:
    """The data's rest class, or else its background, takes the model's unmatched classes.

    A class of the data that the model lacks joins a rest class. Without one it is ignored.
    Classes of the data that share one of the model's are scored as one.
    """
    for name in set(merge_into_rest) - set(labels.names):
        raise InputError(f"{labels.name} has no class '{name}': {', '.join(labels.names)}")
    rest = next((name for name, label in labels.classes.items() if label.rest), None)
    backgrounds = [
        n for n, role in zip(labels.names, labels.roles, strict=True) if role == "background"
    ]
    remainder = rest or next(iter(backgrounds), None)
    matched = counterparts(labels, model_classes, roles)
    groups: list[tuple[list[str], set[int]]] = []  # the data's classes, and the model's
    for name, members in matched.items():
        if name == remainder:
            groups.append(([name], set()))
        elif members and name not in merge_into_rest:
            if shared := next((group for group in groups if group[1] & members), None):
                shared[0].append(name)
                shared[1].update(members)
            else:
                groups.append(([name], set(members)))
    if not any(members for _, members in groups):
        raise InputError(
            f"the model's classes ({', '.join(model_classes)}) match none of {labels.name}'s "
            f"({', '.join(labels.names)}); link them with `includes` in the class file"
        )
    place = {name: index for index, (names, _) in enumerate(groups) for name in names}
    from_truth, from_model = np.full((2, 256), IGNORE, np.uint8)
    from_model[: len(model_classes)] = place[remainder] if remainder else len(groups)
    for index, (_, members) in enumerate(groups):
        from_model[list(members)] = index
    for index, name in enumerate(labels.names):
        joins_remainder = remainder and (rest or name in merge_into_rest)
        from_truth[index] = place.get(
            name, place[remainder] if remainder and joins_remainder else IGNORE
        )
    left_out = tuple(name for name in labels.names if name not in {*place, *merge_into_rest})
    return Alignment(
        tuple(" + ".join(names) for names, _ in groups), from_truth, from_model, left_out
    )
