"""Which of a dataset's videos a model trained on, and which it held out."""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import replace

from robustsurg_deploy.data.samples import Dataset, Sample
from robustsurg_deploy.description.model import SeenFrames

MAX_FRAMES_A_VIDEO = 64  # then those with the lowest hashes stand for it
RECORDING_TAG = re.compile(r"rec-[0-9a-f]{10}")  # as robustsurg-label names a recording


def _marks(samples: Iterable[Sample]) -> dict[str, set[str]]:
    """By video: a hash of each image file, and of the recording's tag if it has one."""
    marks: dict[str, set[str]] = {}
    for sample in samples:
        contents = [
            sample.image.read_bytes(),
            *(tag.encode() for tag in RECORDING_TAG.findall(sample.video)),
        ]
        hashes = (hashlib.blake2b(content, digest_size=6).hexdigest() for content in contents)
        marks.setdefault(sample.video, set()).update(hashes)
    return marks


def record_frames(
    trained: Iterable[Sample], held_out: Iterable[Sample], earlier: SeenFrames
) -> SeenFrames:
    """`earlier` is of the model that training started from."""
    trained_marks, held_marks = (
        {mark for marks in _marks(samples).values() for mark in sorted(marks)[:MAX_FRAMES_A_VIDEO]}
        for samples in (trained, held_out)
    )
    trained_marks.update(earlier.trained.split())
    return SeenFrames(
        trained=" ".join(sorted(trained_marks)), held_out=" ".join(sorted(held_marks))
    )


def videos_seen(dataset: Dataset, seen: SeenFrames) -> tuple[set[str], set[str]]:
    """The dataset's videos that were trained on, and those that were held out."""
    marks = _marks(dataset.samples) if seen.trained else {}
    trained, held_out = (
        {video for video, own in marks.items() if own & known}
        for known in (set(seen.trained.split()), set(seen.held_out.split()))
    )
    return trained, held_out - trained


def split_as_seen(dataset: Dataset, seen: SeenFrames) -> Dataset | None:
    """With the model's own split, if it was made on this data."""
    trained, held_out = videos_seen(dataset, seen)
    if not held_out:
        return None
    splits = dict.fromkeys(trained, "train") | dict.fromkeys(held_out, "val")
    samples = [
        replace(s, split=splits.get(s.video, None if s.split == "val" else s.split))
        for s in dataset.samples
    ]
    return replace(dataset, samples=samples)
