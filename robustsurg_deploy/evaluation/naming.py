"""Fit how sure a model's names of instruments are, and below what level they are unknown."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from robustsurg_deploy.data.layouts.yolo import BoxDataset
from robustsurg_deploy.data.samples import Dataset
from robustsurg_deploy.description.model import ModelDescription
from robustsurg_deploy.description.naming import NameCalibration
from robustsurg_deploy.description.vocabulary import CLIPPER, SPECIMEN_BAG, kind_by_name
from robustsurg_deploy.evaluation.instruments import matches_in_boxes, tips_of
from robustsurg_deploy.runtime.instruments.instrument import Detection
from robustsurg_deploy.runtime.result import Result
from robustsurg_deploy.runtime.segmenter import Segmenter
from robustsurg_deploy.support.arrays import Array
from robustsurg_deploy.support.pictures import read_image

TEMPERATURES = np.geomspace(0.5, 5, 101)
MIN_EXAMPLES, MIN_KINDS, MIN_WRONG = 50, 3, 5  # with fewer, a fit would follow chance
LOST_SHARE = 0.02  # of the right names, which the level turns into unknown
FALSE_SHARE = 0.02  # of the strange instruments, which each absent kind may still name
ABSENT_KINDS = (CLIPPER, SPECIMEN_BAG)


@dataclass(frozen=True)
class Instances:
    """What a network says of N instruments, before any calibration."""

    logits: Array  # NxK over the learnt kinds
    margins: Array  # N

    def scores(self, calibration: NameCalibration) -> Array:
        sharpness = np.array([calibration.sharpness(each) for each in self.margins])
        odds = np.exp((self.logits - self.logits.max(axis=1, keepdims=True)) * sharpness[:, None])
        return odds / odds.sum(axis=1, keepdims=True)


@dataclass(frozen=True)
class Examples(Instances):
    truths: Array  # N indices among the learnt kinds

    @property
    def are_enough(self) -> bool:
        if len(self.truths) < MIN_EXAMPLES or len(set(self.truths)) < MIN_KINDS:
            return False
        return bool(np.count_nonzero(self.logits.argmax(axis=1) != self.truths) >= MIN_WRONG)


def fit_naming(
    segmenter: Segmenter, held_out: Iterable[Dataset], strange_sets: Iterable[Iterable[Path]] = ()
) -> NameCalibration:
    """For the `naming` of the model's description. What the data cannot settle stays as it is.

    `held_out` names kinds by boxes or by its masks' classes, and the model must not have learnt
    from it. Each of `strange_sets` holds frames of another operation, with none of ABSENT_KINDS.
    """
    description = segmenter.description
    if not description.learnt_kinds:
        return description.naming
    calibration = description.naming
    if (examples := named_examples(segmenter, held_out)).are_enough:
        calibration = fit_to_examples(calibration, examples)
    strangers = []
    for paths in strange_sets:
        results = (segmenter(read_image(path)) for path in paths)
        found = [each for result in results for each in result.instruments.detections]
        if len(found) >= MIN_EXAMPLES:
            strangers.append(_instances(description, found))
    if strangers:
        calibration = fit_to_strangers(calibration, strangers, description.learnt_kinds)
    return calibration


def fit_to_examples(calibration: NameCalibration, examples: Examples) -> NameCalibration:
    rows = np.arange(len(examples.truths))

    def surprise(trial: NameCalibration) -> float:
        return float(-np.log(examples.scores(trial)[rows, examples.truths]).mean())

    clear_margin = round(float(np.median(examples.margins)), 2)
    trials = (
        calibration.model_copy(update={"temperature": each, "clear_margin": clear_margin})
        for each in TEMPERATURES.round(2).tolist()
    )
    calibration = min(trials, key=surprise)
    scores = examples.scores(calibration)
    of_right_names = scores.max(axis=1)[scores.argmax(axis=1) == examples.truths]
    level = round(float(np.quantile(of_right_names, LOST_SHARE)), 2) if len(of_right_names) else 1
    return calibration.model_copy(update={"unknown_below": level})


def fit_to_strangers(
    calibration: NameCalibration, strange_sets: Iterable[Instances], kinds: Collection[str]
) -> NameCalibration:
    """The levels hold in each set, so that an easy one cannot hide a hard one's mistakes."""
    levels = []
    for each in strange_sets:
        scores = each.scores(calibration)
        claims = scores * (scores == scores.max(axis=1, keepdims=True))
        levels.append(np.quantile(claims, 1 - FALSE_SHARE, axis=0))
    by_kind = dict(zip(kinds, np.max(levels, axis=0).round(2).tolist(), strict=True))
    stricter = {kind: by_kind[kind] for kind in ABSENT_KINDS if kind in by_kind}
    return calibration.model_copy(update={"stricter": stricter})


def named_examples(segmenter: Segmenter, datasets: Iterable[Dataset]) -> Examples:
    """The model's instruments for which the labels give one of its learnt kinds."""
    kinds = segmenter.description.learnt_kinds
    detections = []
    truths = []
    for dataset in datasets:
        for result, names in _with_true_names(segmenter, dataset):
            for detection, name in zip(result.instruments.detections, names, strict=True):
                if name and kind_by_name(name) in kinds:
                    detections.append(detection)
                    truths.append(kinds.index(kind_by_name(name)))
    found = _instances(segmenter.description, detections)
    return Examples(found.logits, found.margins, np.array(truths, int))


def _with_true_names(
    segmenter: Segmenter, dataset: Dataset
) -> Iterator[tuple[Result, list[str | None]]]:
    for sample in dataset.samples:
        if isinstance(dataset, BoxDataset):
            result = segmenter(read_image(sample.image))
            boxes = dataset.boxes(sample)
            matches = matches_in_boxes(tips_of(result), boxes)
            yield result, [boxes[match][0] if match >= 0 else None for match in matches]
        else:
            image, mask = dataset.read(sample)
            result = segmenter(image)
            names = dict(enumerate(dataset.labels.names))
            counts = [np.bincount(mask[each.mask], minlength=1) for each in result.instruments]
            yield result, [names.get(int(each.argmax())) for each in counts]


def _instances(description: ModelDescription, detections: Sequence[Detection]) -> Instances:
    """Undoes the calibration that the model has now."""
    count = len(description.learnt_kinds)
    scores = np.reshape([each.kind_scores[:count] for each in detections], (-1, count))
    margins = np.array([each.head_margin for each in detections], float)
    sharpness = np.array([description.naming.sharpness(each) for each in margins])
    return Instances(np.log(np.maximum(scores, 1e-9)) / sharpness[:, None], margins)
