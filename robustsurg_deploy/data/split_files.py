"""A run's split.json, which knows frames by a hash, since a name may be a patient's."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from robustsurg_deploy.data.origins import NUMBERED, SPLITS
from robustsurg_deploy.data.samples import Dataset, Sample
from robustsurg_deploy.support.documents import read_json
from robustsurg_deploy.support.errors import reading

Split = dict[str, list[str]]  # frames' marks, or else videos' names, by train, val and test
MARK = re.compile(r"#[0-9a-f]{12}")
# The rules by which release 0.2.0 named the videos in its split.json.
EARLIER_NOT_VIDEOS = frozenset({"images", "img", "default", "data"})
EARLIER_UPLOAD_MARKS = re.compile(r"^[0-9a-f]{8}(-|__)(?=\D)|_(jpe?g|png)\.rf\.\w+$")


def mark_of(image: Path) -> str:
    """The content goes into it, so that nobody can try names until one fits."""
    content = image.read_bytes() + image.stem.encode(errors="replace")
    return f"#{hashlib.blake2b(content, digest_size=6).hexdigest()}"


def marks_of(images: Iterable[Path]) -> list[str]:
    return sorted(set(map(mark_of, images)))


def marks_of_videos(dataset: Dataset) -> tuple[str, ...]:
    """One frame's for each, to stand for its name in a recipe that we write."""
    return tuple(marks_of({sample.video: sample.image for sample in dataset.samples}.values()))


def videos_named(dataset: Dataset, names: Collection[str]) -> Collection[str]:
    """With each mark replaced by its frame's video."""
    if not any(map(MARK.fullmatch, names)):
        return names
    videos = {mark_of(sample.image): sample.video for sample in dataset.samples}
    return [videos.get(name, name) for name in names]


def split_record(dataset: Dataset) -> Split:
    """What a run keeps as split.json."""
    return {
        split: marks_of(sample.image for sample in dataset.samples if sample.split == split)
        for split in ("train", "val", "test")
    }


def apply_split(dataset: Dataset, split: Split) -> Dataset | None:
    """None unless it places every video. A frame that it does not know goes with its video."""
    places = defaultdict[str, set[str]](set)
    for name, entries in split.items():
        for entry in entries:
            places[entry].add(name)
    found = [places.get(entry, set()) for entry in _entries(dataset, split)]
    known = [next(iter(each)) if len(each) == 1 else None for each in found]
    pairs = list(zip(dataset.samples, known, strict=True))
    of_video = {sample.video: place for sample, place in pairs if place}
    samples = [replace(s, split=place or of_video.get(s.video)) for s, place in pairs]
    return replace(dataset, samples=samples) if all(s.split for s in samples) else None


def is_same_split(dataset: Dataset, split: Split) -> bool:
    """Whether the dataset has just the frames or the videos that the split names."""
    return set(_entries(dataset, split)) == _listed(split)


def with_stored_split(dataset: Dataset, *folders: Path) -> Dataset | None:
    """By the first split.json in these folders that fits the dataset."""
    for path in (folder / "split.json" for folder in folders):
        if path.is_file():
            with reading(path, "lists of videos by split"):
                if marked := apply_split(dataset, read_json(path)):
                    return marked
    return None


def _listed(split: Split) -> set[str]:
    return {entry for entries in split.values() for entry in entries}


def _entries(dataset: Dataset, split: Split) -> list[str]:
    """What the split calls each frame, or would call it."""
    listed = _listed(split)
    if any(map(MARK.fullmatch, listed)):
        return [mark_of(sample.image) for sample in dataset.samples]
    return [
        next((name for name in _video_names(sample) if name in listed), sample.video)
        for sample in dataset.samples
    ]


def _video_names(sample: Sample) -> Iterator[str]:
    """Its video's name today, and those that earlier releases may have given it."""
    yield sample.video
    folders = [
        name
        for name in sample.image.parent.parts
        if name not in EARLIER_NOT_VIDEOS and name.lower() not in SPLITS
    ]
    for start in range(len(folders)):
        yield "/".join(folders[start:])
    if numbered := NUMBERED.fullmatch(EARLIER_UPLOAD_MARKS.sub("", sample.image.stem)):
        yield numbered[1] or numbered[2]
    for folder in sample.split, "images", "train", "val", "test":
        yield f"{folder}/{sample.image.stem}"
