"""What a pixel's label means in training: a set of classes, and perhaps a part of an instrument.

A label is one integer, so that augmentation moves all of it at once:

    bits 0-7   the id of a set of classes     bits 8-15  the part, as data.parts packs it
    bits 16-31 the frame's place in its batch, which tells pasted instruments from others
    bits 32-   the pixel's origin, during augmentation, if a teacher's answers must follow it
"""

from collections.abc import Collection, Sequence

import numpy as np
import torch
from torch import Tensor

from robustsurg_deploy.data.alignment import Alignment, align, counterparts
from robustsurg_deploy.data.datasets import Dataset
from robustsurg_deploy.description.vocabulary import Role, role_by_name
from robustsurg_deploy.support.arrays import IGNORE, Mask
from robustsurg_deploy.support.errors import InputError

PART_SHIFT = 8
FRAME_SHIFT = 16
ORIGIN_SHIFT = 32


def set_ids(labels: Tensor) -> Tensor:
    return labels & 0xFF


class LabelSpace:
    """Labels as sets of the model's classes. Ids below the class count mean just that class."""

    def __init__(self, class_names: Sequence[str], roles: Sequence[Role] | None = None) -> None:
        self.class_names = tuple(class_names)
        self.roles = tuple(roles or map(role_by_name, class_names))
        self.sets = [frozenset([index]) for index in range(len(class_names))]
        self.any_instrument = self._label_for_roles("instrument")
        self.any_tissue = self._label_for_roles("background", "anatomy")
        self.any_equipment = self._label_for_roles("equipment")

    def _ids_with_roles(self, *roles: Role) -> frozenset[int]:
        return frozenset(index for index, role in enumerate(self.roles) if role in roles)

    def _label_for_roles(self, *roles: Role) -> int:
        """IGNORE if no class has any of them."""
        members = self._ids_with_roles(*roles)
        return self.label_for(members) if members else IGNORE

    @property
    def background(self) -> int:
        """The label of what lies outside the scope's picture."""
        return self.roles.index("background") if "background" in self.roles else IGNORE

    def with_role(self, role: Role) -> Tensor:
        """K booleans."""
        return torch.tensor([each == role for each in self.roles])

    def ids_of(self, names: Collection[str], setting: str) -> frozenset[int]:
        """The classes that a recipe's `setting` names."""
        if unknown := sorted(set(names) - set(self.class_names)):
            raise InputError(f"{setting}: the data has no class {', '.join(unknown)}")
        return frozenset(map(self.class_names.index, names))

    def align(self, dataset: Dataset, merge_into_rest: Sequence[str] = ()) -> Alignment:
        return align(dataset.labels, self.class_names, merge_into_rest, self.roles)

    def table_for(self, dataset: Dataset, merge_into_rest: Sequence[str] = ()) -> Mask:
        """A table from the dataset's class ids to label ids; new sets are added.

        Equipment is allowed only where the class file names it, or it would soak up all the
        tissue that has no name.
        """
        alignment = self.align(dataset, merge_into_rest)
        named = set[int]().union(
            *counterparts(dataset.labels, self.class_names, self.roles).values()
        )
        unnamed_equipment = self._ids_with_roles("equipment") - named
        table = np.full(256, IGNORE, np.uint8)
        for shared in range(len(alignment.names)):
            members = frozenset(np.flatnonzero(alignment.from_model == shared).tolist())
            members -= unnamed_equipment
            if members:
                table[alignment.from_truth == shared] = self.label_for(members)
        return table

    def narrowing_table(self, known: Mask, opinions: Sequence[frozenset[int]]) -> Mask:
        """256x256: what a known label becomes under an opinion. A contrary opinion is ignored."""
        table = np.repeat(np.arange(256, dtype=np.uint8)[:, None], 256, axis=1)
        for label in np.unique(known):
            for value, opinion in enumerate(opinions):
                if agreed := opinion if label == IGNORE else opinion & self.sets[label]:
                    table[label, value] = self.label_for(agreed)
        return table

    def label_for(self, members: frozenset[int]) -> int:
        """The id of a set of classes, which is added if it is new."""
        if members not in self.sets:
            self.sets.append(members)
        return self.sets.index(members)

    def membership(self) -> Tensor:
        """256xK, True where the label allows the class. IGNORE allows all."""
        allowed = torch.ones(256, len(self.class_names), dtype=torch.bool)
        for label, members in enumerate(self.sets):
            allowed[label] = torch.tensor([c in members for c in range(len(self.class_names))])
        return allowed
