"""A model's result as the user would have labelled it."""

from collections.abc import Collection

import cv2
import numpy as np

from robustsurg_deploy.data.alignment import align
from robustsurg_deploy.data.labels import LabelSet
from robustsurg_deploy.description.model import ModelDescription
from robustsurg_deploy.description.vocabulary import UNKNOWN_KIND, kind_by_name, plain, same_name
from robustsurg_deploy.runtime.result import Result
from robustsurg_deploy.runtime.upsampling import place_in_frame
from robustsurg_deploy.support.arrays import IGNORE, Array, Mask
from robustsurg_deploy.support.errors import InputError


class Translator:
    """Gives masks in the labels' ids, with IGNORE where the labels have no word.

    A mask's classes do not tell most kinds apart, so each instrument goes by its name.
    """

    def __init__(self, model: ModelDescription, labels: LabelSet, unused: Collection[str]) -> None:
        self._by_class = _ids_by_class(model, labels, unused)
        self._by_kind = {
            plain(kind_by_name(name)): index
            for index, name in enumerate(labels.names)
            if labels.are_instruments[index] and name not in unused
        }
        kinds = set(map(plain, model.kinds))
        self._named_ids = [index for kind, index in self._by_kind.items() if kind in kinds]
        self.known_ids = {*self._by_class.tolist(), *self._named_ids} - {IGNORE}
        is_instrument = np.isin(self._by_class, list(self._by_kind.values()))
        self._groups = np.where(is_instrument, -1, self._by_class.astype(int))[: len(model.classes)]

    def outlines(self, result: Result) -> Mask:
        """An instrument whose name the labels lack keeps the class that the mask gives it."""
        return self._translated(result, is_strict=False)

    def named(self, result: Result) -> Mask:
        """Here it does not, if the model could have given it that class's name."""
        return self._translated(result, is_strict=True)

    def _translated(self, result: Result, is_strict: bool) -> Mask:
        mask: Mask = self._by_class[result.mask]
        regions = [(each.name, each.mask) for each in result.instruments]
        for name, pixels in [*regions, (UNKNOWN_KIND, result.unlisted_pixels())]:
            index = self._by_kind.get(plain(name), self._by_kind.get(UNKNOWN_KIND))
            if index is not None:
                mask[pixels] = index
            elif is_strict:
                mask[pixels & np.isin(mask, self._named_ids)] = IGNORE
        return mask

    def sureness(self, result: Result) -> Array:
        """HxW: the probability of the likeliest label, with all instruments as one."""
        odds = np.exp(result.logits - result.logits.max(axis=0))
        by_group = [odds[self._groups == group].sum(axis=0) for group in np.unique(self._groups)]
        inside = cv2.resize(np.max(by_group, axis=0) / odds.sum(axis=0), result.box.size[::-1])
        return place_in_frame(inside, result.box, result.source.size, fill=1)


def _ids_by_class(model: ModelDescription, labels: LabelSet, unused: Collection[str]) -> Mask:
    """A table from the model's class ids to the labels'."""
    names = labels.names
    table = np.full(256, IGNORE, np.uint8)
    remainders = [index for index, name in enumerate(names) if labels.classes[name].rest]
    remainders += [index for index, role in enumerate(labels.roles) if role == "background"]
    table[: len(model.classes)] = next(iter(remainders), IGNORE)
    try:
        alignment = align(labels, model.class_names, unused, model.roles)
    except InputError:  # every class is new to the model
        return table
    for class_id, own_name in enumerate(model.class_names):
        preferences = {
            index: (kind_by_name(name) == UNKNOWN_KIND, same_name(name, own_name))
            for index, name in enumerate(names)
            if alignment.from_truth[index] == alignment.from_model[class_id]
            and name not in (*unused, *alignment.left_out)
        }
        if preferences:
            table[class_id] = max(preferences, key=preferences.__getitem__)
    return table
