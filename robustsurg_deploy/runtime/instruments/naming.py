"""From evidence of an instrument's kind to its name, and from its name to its class."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from robustsurg_deploy.description.model import ModelDescription
from robustsurg_deploy.description.vocabulary import (
    UNKNOWN_KIND,
    kind_by_name,
)
from robustsurg_deploy.runtime.instruments.decoder import LearntKinds
from robustsurg_deploy.support.arrays import Array

LOYALTY = 0.15  # the lead in probability that it takes to change a name


class Naming(NamedTuple):
    name: str
    confidence: float  # that its likeliest kind is right; it is low for an unknown one


class Namer:
    """Evidence is a vector that adds up, over frames and over the fragments of a track:

    evidence = sum(namer.evidence(each.kind_scores, seconds) for each in detections)
    name, name_confidence = namer.name(evidence)
    """

    def __init__(self, description: ModelDescription) -> None:
        self.kinds = list(description.kinds)
        self._calibration = description.naming
        self._class_ids = {
            kind: description.class_of_kind(kind) for kind in [*self.kinds, UNKNOWN_KIND]
        }
        # For each instrument class, 1 at its kind, unless that is left to the learnt kinds.
        names = [description.classes[index].name for index in description.class_ids("instrument")]
        unlearnt = set(self.kinds) - set(description.learnt_kinds)
        self._by_class = np.array(
            [
                [kind in unlearnt and kind == kind_by_name(name) for kind in self.kinds]
                for name in names
            ],
            float,
        )

    def kind_scores(self, learnt: LearntKinds | None, class_shares: Array) -> Array:
        """A probability for each kind. `class_shares` divides the mask among instrument classes.

        A class that is no learnt kind, such as one added in fine-tuning, speaks for itself.
        """
        scores = class_shares @ self._by_class
        if learnt is not None:
            odds = np.power(learnt.scores, self._calibration.sharpness(learnt.margin), dtype=float)
            scores[: len(odds)] = max(0, 1 - scores.sum()) * odds / odds.sum()
        return scores

    def evidence(self, kind_scores: ArrayLike, seconds: float) -> Array:
        """What one frame adds, if it stands for so many seconds of the video."""
        return seconds * np.asarray(kind_scores, np.float64)

    def name(self, evidence: Array, held: str | None = None) -> Naming:
        """`held` is the name that it has so far, which gives way only to a clear lead."""
        shares = (evidence / max(evidence.sum(), 1e-12)).tolist()
        beliefs = dict(zip(self.kinds, shares, strict=True))
        best = max(beliefs, key=lambda kind: beliefs[kind] + LOYALTY * (kind == held))
        level = self._calibration.level(best) + LOYALTY * (held not in (None, best))
        return Naming(best if beliefs[best] >= level else UNKNOWN_KIND, beliefs[best])

    def class_id(self, name: str, otherwise: int) -> int:
        """The class that the mask gives an instrument of that name, if the model has one."""
        class_id = self._class_ids.get(name, self._class_ids[UNKNOWN_KIND])
        return otherwise if class_id is None else class_id
