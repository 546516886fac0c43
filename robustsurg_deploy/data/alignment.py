"""Line up a dataset's classes with a model's, so that either can be coarser than the other."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from robustsurg_deploy.arrays import IGNORE, Mask
from robustsurg_deploy.data.labels import LabelSet
from robustsurg_deploy.errors import InputError


@dataclass(frozen=True)
class Alignment:
    """Shared classes, and 256-entry tables that take each side's ids to them."""

    names: tuple[str, ...]
    from_truth: Mask
    from_model: Mask  # len(names) for a model class that the data has no word for


def align(
    labels: LabelSet, model_classes: Sequence[str], merge_into_rest: Collection[str] = ()
) -> Alignment:
    """Classes match by name or through `includes`.

    Where the data has a rest class, it takes whatever is unmatched on either side. Where it
    has none, a class that the model lacks is scored as missed.
    """
    for name in set(merge_into_rest) - set(labels.names):
        raise InputError(f"{labels.name} has no class '{name}': {', '.join(labels.names)}")
    rest = next((name for name, label in labels.classes.items() if label.rest), None)
    owner: dict[str, str] = {}
    for name, label in labels.classes.items():
        if name not in merge_into_rest and name != rest:
            owner |= {c: name for c in model_classes if c == name or c in label.includes}
    if not set(owner) - {"background"}:
        raise InputError(
            f"the model's classes ({', '.join(model_classes)}) match none of {labels.name}'s "
            f"({', '.join(labels.names)}); link them with `includes` in the class file"
        )
    names = tuple(n for n in labels.names if rest is None or n == rest or n in owner.values())
    unmatched = len(names) if rest is None else names.index(rest)
    from_truth, from_model = np.full((2, 256), IGNORE, np.uint8)
    for index, name in enumerate(labels.names):
        from_truth[index] = names.index(name) if name in names else unmatched
    for index, name in enumerate(model_classes):
        from_model[index] = names.index(owner[name]) if name in owner else unmatched
    return Alignment(names, from_truth, from_model)
