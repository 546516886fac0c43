"""Fit how sure a model's names of instruments are, and below what level they are unknown."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from robustsurg_deploy.data.layouts.yolo import BoxDataset
from robustsurg_deploy.data.samples import Dataset
from robustsurg_deploy.description.naming import NameCalibration
from robustsurg_deploy.description.vocabulary import CLIPPER, SPECIMEN_BAG, kind_by_name
from robustsurg_deploy.evaluation.instruments import matches_in_boxes, tips_of
from robustsurg_deploy.runtime.result import Result
from robustsurg_deploy.runtime.segmenter import Segmenter
from robustsurg_deploy.support.arrays import Array
from robustsurg_deploy.support.pictures import read_image

TEMPERATURES = np.geomspace(0.5, 5, 101)
MIN_EXAMPLES, MIN_KINDS, MIN_WRONG = 50, 3, 5  # with fewer, a fit would follow chance
LOST_SHARE = 0.02  # of the right names, which the level turns into unknown
FALSE_SHARE = 0.025  # of the strange instruments, which each absent kind may still name
ABSENT_KINDS = (CLIPPER, SPECIMEN_BAG)


@dataclass(frozen=True)
class Examples:
    logits: Array  # NxK over the learnt kinds, before any temperature
    truths: Array  # N indices among those kinds

    @property
    def are_enough(self) -> bool:
        if len(self.truths) < MIN_EXAMPLES or len(set(self.truths)) < MIN_KINDS:
            return False
        return bool(np.count_nonzero(self.logits.argmax(axis=1) != self.truths) >= MIN_WRONG)


def fit_naming(
    segmenter: Segmenter, held_out: Iterable[Dataset], strange_frames: Iterable[Path] = ()
) -> NameCalibration:
    """For the `naming` of the model's description. What the data cannot settle stays as it is.

    `held_out` names kinds by boxes or by its masks' classes, and the model must not have learnt
    from it. `strange_frames` show instruments of other operations, and none of ABSENT_KINDS.
    """
    description = segmenter.description
    if not description.learnt_kinds:
        return description.naming
    calibration = description.naming
    if (examples := named_examples(segmenter, held_out)).are_enough:
        calibration = fit_to_examples(calibration, examples)
    results = (segmenter(read_image(path)) for path in strange_frames)
    strangers = [logits for result in results for logits in _kind_logits(segmenter, result)]
    if len(strangers) >= MIN_EXAMPLES:
        calibration = fit_to_strangers(calibration, np.array(strangers), description.learnt_kinds)
    return calibration


def fit_to_examples(calibration: NameCalibration, examples: Examples) -> NameCalibration:
    rows = np.arange(len(examples.truths))

    def surprise(temperature: float) -> float:
        return float(-np.log(_softmax(examples.logits / temperature)[rows, examples.truths]).mean())

    temperature = round(float(min(TEMPERATURES, key=surprise)), 2)
    scores = _softmax(examples.logits / temperature)
    of_right_names = scores.max(axis=1)[scores.argmax(axis=1) == examples.truths]
    level = round(float(np.quantile(of_right_names, LOST_SHARE)), 2) if len(of_right_names) else 1
    return calibration.model_copy(update={"temperature": temperature, "unknown_below": level})


def fit_to_strangers(
    calibration: NameCalibration, logits: Array, kinds: Collection[str]
) -> NameCalibration:
    scores = _softmax(logits / calibration.temperature)
    claims = scores * (scores == scores.max(axis=1, keepdims=True))
    levels = np.quantile(claims, 1 - FALSE_SHARE, axis=0).round(2).tolist()
    by_kind = dict(zip(kinds, levels, strict=True))
    stricter = {kind: by_kind[kind] for kind in ABSENT_KINDS if kind in by_kind}
    return calibration.model_copy(update={"stricter": stricter})


def named_examples(segmenter: Segmenter, datasets: Iterable[Dataset]) -> Examples:
    """The model's instruments for which the labels give one of its learnt kinds."""
    kinds = segmenter.description.learnt_kinds
    logits = []
    truths = []
    for dataset in datasets:
        for result, names in _with_true_names(segmenter, dataset):
            for row, name in zip(_kind_logits(segmenter, result), names, strict=True):
                if name and kind_by_name(name) in kinds:
                    logits.append(row)
                    truths.append(kinds.index(kind_by_name(name)))
    return Examples(np.reshape(logits, (-1, len(kinds))), np.array(truths, int))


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


def _kind_logits(segmenter: Segmenter, result: Result) -> list[Array]:
    description = segmenter.description
    count = len(description.learnt_kinds)
    return [
        description.naming.temperature * np.log(np.maximum(each.kind_scores[:count], 1e-9))
        for each in result.instruments.detections
    ]


def _softmax(logits: Array) -> Array:
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)
