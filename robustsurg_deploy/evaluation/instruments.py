"""Score instruments' tips, names and number against boxes around their heads."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import lap
import numpy as np

from robustsurg_deploy.data.layouts.yolo import BoxDataset
from robustsurg_deploy.description.vocabulary import SPECIMEN_BAG, kind_by_name
from robustsurg_deploy.evaluation.scoring import Summary
from robustsurg_deploy.runtime.result import Result
from robustsurg_deploy.runtime.segmenter import Segmenter
from robustsurg_deploy.support.arrays import Array
from robustsurg_deploy.support.pictures import read_image

MARGIN = 0.03  # of the frame, by which a box grows on each side

# Each has a name. A tip is (x, y) and a box its centre and size, as shares of the frame.
Places = Sequence[tuple[str, Array]]


def tips_of(result: Result) -> Places:
    return [
        (each.name, np.add(each.tip, 0.5) / result.source.size[::-1]) for each in result.instruments
    ]


def matches_in_boxes(tips: Places, boxes: Places) -> list[int]:
    """For each tip, the index of its box, or -1."""
    if not (tips and boxes):
        return [-1] * len(tips)
    points, bounds = (np.array([place for _, place in each]) for each in (tips, boxes))
    distances = np.abs(points[:, None] - bounds[:, :2])
    reach = (distances / (bounds[:, 2:] / 2 + MARGIN)).max(axis=2)
    # As many pairs as there can be, and of those pairings the nearest.
    return lap.lapjv(np.where(reach <= 1, reach, 1e3), True, cost_limit=100)[1].tolist()


@dataclass
class Tally:
    frames: int = 0
    right_counts: int = 0
    tips: int = 0
    boxes: Counter[str] = field(default_factory=Counter)
    found: Counter[str] = field(default_factory=Counter)
    named: Counter[str] = field(default_factory=Counter)

    def add(self, tips: Places, boxes: Places) -> None:
        self.frames += 1
        self.tips += len(tips)
        if len(tips) == len(boxes):
            self.right_counts += 1
        self.boxes.update(name for name, _ in boxes)
        for (name, _), match in zip(tips, matches_in_boxes(tips, boxes), strict=True):
            if match >= 0:
                true_name, _ = boxes[match]
                self.found[true_name] += 1
                if name == true_name:
                    self.named[name] += 1

    def summary(self) -> Summary:
        hits = self.found.total()
        boxes = self.boxes.total()
        rates = [self.named[kind] / self.found[kind] for kind in self.found if kind != SPECIMEN_BAG]
        return {
            "frames": self.frames,
            "tip_f1": _percent(2 * hits, self.tips + boxes),
            "tip_precision": _percent(hits, self.tips),
            "tip_recall": _percent(hits, boxes),
            "named_right": _percent(sum(rates), len(rates)),
            "right_count": _percent(self.right_counts, self.frames),
            "kinds": {
                kind: {
                    "boxes": count,
                    "found": _percent(self.found[kind], count),
                    "named_right": _percent(self.named[kind], self.found[kind]),
                }
                for kind, count in sorted(self.boxes.items())
            },
        }


def _percent(part: float, whole: float) -> float | None:
    return round(100 * part / whole, 3) if whole else None


def score_instruments(
    segmenter: Segmenter, dataset: BoxDataset, on_frame: Callable[[], object] = lambda: None
) -> Summary:
    tally = Tally()
    for sample in dataset.samples:
        result = segmenter(read_image(sample.image))
        boxes = [(kind_by_name(name), box) for name, box in dataset.boxes(sample)]
        tally.add(tips_of(result), boxes)
        on_frame()
    return tally.summary()
