"""From evidence of an instrument's kind to its name, and from its name to its class."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from robustsurg_deploy.description.architecture import SegmentationArchitecture
from robustsurg_deploy.description.model import ModelDescription
from robustsurg_deploy.description.vocabulary import (
    UNKNOWN_KIND,
    catch_all_instrument,
    kind_by_name,
)
from robustsurg_deploy.support.arrays import Array

MIN_BELIEF = 0.3


class Naming(NamedTuple):
    name: str
    confidence: float  # that its likeliest kind is right; it is low for an unknown one


class Namer:
    """Evidence is a vector that adds up, over frames and over the fragments of a track:

    evidence = sum(namer.evidence(each.kind_scores, seconds) for each in detections)
    name, name_confidence = namer.name(evidence)
    """

    def __init__(self, description: ModelDescription) -> None:
        architecture = description.architecture
        assert isinstance(architecture, SegmentationArchitecture)
        ids = {description.class_names[each]: each for each in description.class_ids("instrument")}
        self._class_ids = {kind_by_name(name): index for name, index in ids.items()}
        self._catch_all = ids.get(catch_all_instrument(ids) or "")
        # A model with no output for kinds has its instrument classes in their place.
        self.kinds = list(architecture.kinds) or [kind_by_name(name) for name in ids]

    def evidence(self, kind_scores: ArrayLike, seconds: float) -> Array:
        """What one frame adds, if it stands for so many seconds of the video."""
        return seconds * np.asarray(kind_scores, np.float64)

    def name(self, evidence: Array) -> Naming:
        best = int(evidence.argmax())
        confidence = float(evidence[best] / max(evidence.sum(), 1e-12))
        return Naming(self.kinds[best] if confidence >= MIN_BELIEF else UNKNOWN_KIND, confidence)

    def class_id(self, name: str, otherwise: int) -> int:
        """The class of that name, or else the one that takes all other kinds, if there is one."""
        return self._class_ids.get(name, otherwise if self._catch_all is None else self._catch_all)
