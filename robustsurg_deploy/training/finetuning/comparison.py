"""Whether a fine-tuned model is better on the held-out videos, in plain words."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from robustsurg_deploy.data.datasets import Dataset
from robustsurg_deploy.evaluation.scoring import number
from robustsurg_deploy.runtime.segmenter import Segmenter
from robustsurg_deploy.support.arrays import Array
from robustsurg_deploy.training.finetuning.measuring import measure
from robustsurg_deploy.training.segmentation.validation import MIN_VALIDATED_IOU

MIN_FRAMES, MIN_VIDEOS, MIN_TIPS = 8, 5, 5
MIN_GAIN, LARGE_FALL = 1, 10  # points
RESAMPLES = 1000
TIPS = "tips found"

Row = tuple[str, float | None, float | None]  # what is scored, before and after


@dataclass(frozen=True)
class Circumstances:
    """What a reader must know of the frames that are scored."""

    are_held_out: bool = True
    are_model_labelled: bool = False
    start_has_seen_them: bool = False
    look_uncorrected: bool = False


@dataclass(frozen=True)
class Comparison:
    ious: list[Row]
    tips: Row | None  # the share that are found, if the labels show enough plain ones
    gain: float | None  # the mean over the rows that both models have, but for background
    interval: list[float] | None  # of the gain: 95%, by resampling frames
    frame_gains: Array
    frames: int
    videos: int
    circumstances: Circumstances

    @property
    def rows(self) -> list[Row]:
        return [*self.ious, self.tips] if self.tips else self.ious

    @property
    def learnt(self) -> list[str]:
        return [
            name
            for name, before, after in self.ious
            if before is None and (after or 0) >= MIN_VALIDATED_IOU
        ]

    @property
    def fallen(self) -> list[str]:
        """What a mean over all the rows could hide."""
        return [
            name
            for name, before, after in self.rows
            if before is not None and before - (after or 0) >= LARGE_FALL
        ]

    @property
    def verdict(self) -> str:
        known = self.circumstances
        if not known.are_held_out:
            return (
                "There is too little data to tell: one recording leaves none to hold out, "
                "so these scores are of frames that the new model trained on."
            )
        held_out = f"{self.frames} held-out frames of {self.videos} video{'s' * (self.videos > 1)}"
        if known.are_model_labelled:
            return (
                f"On {held_out}, the mean agreement with the teacher changes by "
                f"{self.gain or 0:+.1f} points. Without corrections, nothing shows whether the "
                "teacher is right: look at the pictures."
            )
        caution = " Most labels look uncorrected, which favours the starting model."
        return self._judgement(held_out) + caution * known.look_uncorrected

    def _judgement(self, held_out: str) -> str:
        gain, (low, high) = self.gain or 0, self.interval or (0, 0)
        change = "" if self.gain is None else f" The mean score changes by {gain:+.1f} points."
        change += f" It has learnt {', '.join(self.learnt)}." * bool(self.learnt)
        if self.fallen:
            change += f" It loses {LARGE_FALL} points or more on {', '.join(self.fallen)}."
        if self.frames < MIN_FRAMES:
            return f"There is too little data to tell: only {held_out}.{change} Label more frames."
        if (low > 0 and gain >= MIN_GAIN) or (self.learnt and high > -MIN_GAIN):
            caution = " So few videos cannot show that this holds for other patients."
            caution *= self.videos < MIN_VIDEOS
            return f"The new model is better on {held_out}.{change}{caution}"
        if gain >= MIN_GAIN:
            doubt = f"On {held_out}, that may be chance. Label more frames."
            return f"There is too little data to tell.{change} {doubt}"
        word = "no better"
        if gain <= -MIN_GAIN:
            word = "worse" if high < 0 else "probably worse"
        advice = "" if self.learnt else " Keep the one that you had."
        caution = " The starting model had trained on those videos, which favours it."
        caution *= self.circumstances.start_has_seen_them
        return f"The new model is {word} on {held_out}.{change}{advice}{caution}"

    def summary(self) -> dict[str, Any]:
        return {
            "verdict": self.verdict,
            "held_out": self.circumstances.are_held_out,
            "frames": self.frames,
            "videos": self.videos,
            "gain": self.gain,
            "interval": self.interval,
            "iou": {name: {"before": before, "after": after} for name, before, after in self.ious},
            "tips": self.tips and {"before": self.tips[1], "after": self.tips[2]},
        }


def compare(
    before: Segmenter,
    after: Segmenter,
    frames: Dataset,
    unused: Collection[str],
    circumstances: Circumstances,
) -> Comparison:
    old, new = (measure(each, frames, unused) for each in (before, after))
    roles = dict(zip(frames.labels.names, frames.labels.roles, strict=True))
    pairs = [
        (old.overlaps[name], counts)
        for name, counts in new.overlaps.items()
        if name in old.overlaps and roles.get(name) != "background"
    ]
    has_tips = new.tips[:, 1].sum() >= MIN_TIPS
    if has_tips:
        pairs.append((old.tips, new.tips))

    def gains(weights: Array) -> Array:
        changes = [_percent(second, weights) - _percent(first, weights) for first, second in pairs]
        return np.mean(changes, axis=0) if pairs else np.zeros(len(weights))

    count = len(frames.samples)
    every = np.ones((1, count))

    def overall(counts: Array | None) -> float | None:
        return None if counts is None else number(_percent(counts, every)[0])

    drawn = np.random.default_rng(0).multinomial(count, every[0] / count, RESAMPLES)
    return Comparison(
        ious=[(n, overall(old.overlaps.get(n)), overall(new.overlaps.get(n))) for n in new.shown],
        tips=(TIPS, overall(old.tips), overall(new.tips)) if has_tips else None,
        gain=number(gains(every)[0]) if pairs else None,
        interval=np.percentile(gains(drawn), [2.5, 97.5]).round(3).tolist() if pairs else None,
        frame_gains=gains(np.eye(count)),
        frames=count,
        videos=len(frames.videos),
        circumstances=circumstances,
    )


def _percent(counts: Array, weights: Array) -> Array:
    """Pooled, for each row of weights over the frames."""
    right, total = (weights @ counts).T
    return np.asarray(100 * right / total.clip(min=1))
