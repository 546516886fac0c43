"""How well a model's results match what the user labelled, frame by frame."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from robustsurg_deploy.data.datasets import Dataset
from robustsurg_deploy.evaluation.tips import TipErrors
from robustsurg_deploy.runtime.segmenter import Segmenter
from robustsurg_deploy.support.arrays import IGNORE, Array
from robustsurg_deploy.training.finetuning.translation import Translator

ALL_INSTRUMENTS = "all instruments"
NEAR_TIP = 0.05  # of the picture's width


@dataclass(frozen=True)
class Measures:
    """Each array has a row a frame: what the model got right, and out of how much."""

    overlaps: dict[str, Array]  # of the classes that the frames show and the model has
    shown: list[str]  # all that the frames show
    tips: Array
    likeness: Array  # of all the pixels that either side outlines


def measure(segmenter: Segmenter, dataset: Dataset, unused: Collection[str]) -> Measures:
    """`unused` are the classes that the user left out of every frame."""
    labels = dataset.labels
    translator = Translator(segmenter.description, labels, unused)
    instrument_ids = np.flatnonzero(labels.are_instruments)
    background_ids = [index for index, role in enumerate(labels.roles) if role == "background"]
    overlaps = defaultdict[str, list[tuple[int, int]]](list)
    tips, likeness = [], []
    shown_ids: set[int] = set()
    for sample in dataset.samples:
        image, truth = dataset.read(sample)
        result = segmenter(image)
        is_labelled = truth != IGNORE
        true, named = truth[is_labelled], translator.named(result)[is_labelled]
        shown_ids.update(np.unique(true).tolist())
        for index in translator.known_ids:
            overlaps[labels.names[index]].append(_overlap(true == index, named == index))
        is_found = np.isin(translator.outlines(result)[is_labelled], instrument_ids)
        overlaps[ALL_INSTRUMENTS].append(_overlap(np.isin(true, instrument_ids), is_found))
        errors = TipErrors()
        errors.add(result.instruments, np.isin(truth, instrument_ids), result.scope)
        near = sum(error <= NEAR_TIP for error in errors.errors)
        tips.append((near, len(errors.errors) + errors.missed))
        is_outlined = ~(np.isin(true, background_ids) & (true == named))
        likeness.append(((true == named)[is_outlined].sum(), is_outlined.sum()))
    shown = [labels.names[index] for index in sorted(shown_ids)]
    if len(shown_ids.intersection(instrument_ids)) > 1:
        shown.append(ALL_INSTRUMENTS)
    kept = {name: np.array(overlaps[name]) for name in shown if name in overlaps}
    return Measures(kept, shown, np.array(tips), np.array(likeness))


def _overlap(first: Array, second: Array) -> tuple[int, int]:
    return int((first & second).sum()), int((first | second).sum())
