"""Whether a fine-tuned model is better on the held-out videos, in plain words."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from robustsurg_deploy.data.datasets import Dataset
from robustsurg_deploy.evaluation import metrics
from robustsurg_deploy.evaluation.scoring import Scores, number, score
from robustsurg_deploy.runtime.segmenter import Segmenter
from robustsurg_deploy.support.arrays import Array
from robustsurg_deploy.support.errors import InputError
from robustsurg_deploy.training.segmentation.validation import MIN_VALIDATED_IOU

MIN_FRAMES, MIN_VIDEOS = 8, 5
MIN_GAIN = 1  # points of IoU
RESAMPLES = 1000


@dataclass(frozen=True)
class Comparison:
    rows: list[tuple[str, float | None, float | None]]  # class, IoU before and after
    gain: float | None  # the mean, over the classes other than background that both models have
    interval: list[float] | None  # of the gain: 95%, by resampling frames
    frame_gains: Array
    frames: int
    videos: int
    start_has_seen_them: bool

    @property
    def learnt(self) -> list[str]:
        return [
            n
            for n, before, after in self.rows
            if before is None and (after or 0) >= MIN_VALIDATED_IOU
        ]

    @property
    def verdict(self) -> str:
        held_out = f"{self.frames} held-out frames of {self.videos} video{'s' * (self.videos > 1)}"
        if self.frames < MIN_FRAMES:
            return f"There is too little data to tell: only {held_out}. Label more frames."
        low, high = self.interval or (0, 0)
        change = "" if self.gain is None else f" Mean IoU changes by {self.gain:+.1f} points."
        change += f" It has learnt {', '.join(self.learnt)}." * bool(self.learnt)
        if (low > 0 and (self.gain or 0) >= MIN_GAIN) or (self.learnt and high > -MIN_GAIN):
            caution = " So few videos cannot show that this holds for other patients."
            return f"The new model is better on {held_out}.{change}" + caution * (
                self.videos < MIN_VIDEOS
            )
        if (self.gain or 0) >= MIN_GAIN:
            doubt = f"On {held_out}, that may be chance. Label more frames."
            return f"There is too little data to tell.{change} {doubt}"
        caution = " The starting model had trained on those videos, which favours it."
        verdict = f"The new model is no better on {held_out}.{change} Keep the one that you had."
        return verdict + caution * self.start_has_seen_them

    def summary(self) -> dict[str, Any]:
        return {
            "verdict": self.verdict,
            "frames": self.frames,
            "videos": self.videos,
            "gain": self.gain,
            "interval": self.interval,
            "iou": {name: {"before": before, "after": after} for name, before, after in self.rows},
        }


def compare(before: Segmenter, after: Segmenter, held_out: Dataset, was_seen: bool) -> Comparison:
    new = score(after, held_out)
    try:
        old = score(before, held_out)
    except InputError:  # every class is new; the frames themselves have just been read
        old = Scores((), new.samples, np.zeros((len(new.samples), 0, 1)), np.zeros(0))
    pixels = new.confusions.sum(axis=(0, 2))
    present = [name for name, count in zip(new.names, pixels, strict=True) if count]
    roles = dict(zip(held_out.labels.names, held_out.labels.roles, strict=True))
    shared = [name for name in present if name in old.names and roles.get(name) != "background"]

    def ious(scores: Scores, weights: Array) -> dict[str, Array]:
        """By class, for each row of weights over the frames."""
        pooled = metrics.class_metrics(np.tensordot(weights, scores.confusions, 1))["iou"]
        return dict(zip(scores.names, pooled.T, strict=True))

    def gains(weights: Array) -> Array:
        first, second = ious(old, weights), ious(new, weights)
        changes = [np.nan_to_num(second[name]) - np.nan_to_num(first[name]) for name in shared]
        return np.mean(changes, axis=0) if shared else np.zeros(len(weights))

    count = len(new.samples)
    every = np.ones((1, count))
    first, second = ious(old, every), ious(new, every)
    drawn = np.random.default_rng(0).multinomial(count, every[0] / count, RESAMPLES)
    return Comparison(
        [(n, number(first[n][0]) if n in first else None, number(second[n][0])) for n in present],
        number(gains(every)[0]) if shared else None,
        np.percentile(gains(drawn), [2.5, 97.5]).round(3).tolist() if shared else None,
        gains(np.eye(count)),
        count,
        len(held_out.videos),
        was_seen,
    )
