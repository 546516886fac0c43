"""Which frames are of one video, from what all the names and the pictures show together."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import pairwise

from robustsurg_deploy.data.likeness import MAX_COMPARED, SAME, near_copies
from robustsurg_deploy.data.origins import (
    is_unnamed,
    lone_video,
    video_named_in,
)
from robustsurg_deploy.data.provenance import RECORDING_TAG
from robustsurg_deploy.data.samples import Dataset, Sample
from robustsurg_deploy.support.arrays import evenly_chosen

# In a project's export, CVAT appends _1 to the second frame of a name, _2 to the third, and so on.
CVAT_FRAME = re.compile(r"frame_(\d{6})(_\d+)?")
PART = re.compile(r"(.+?)[_ ./-]+(?:clip|part|chunk|seg(?:ment)?)[_ .-]?\d+", re.IGNORECASE)
ENDS_IN_A_NUMBER = re.compile(r"[_ .-]\d{2,}$")  # which may be a minute, or a frame's
FEW_FRAMES = 10
HOW_TO_NAME = (
    "To say which frames are of one video, give each video a folder, or set video_pattern in "
    "classes.yaml; if each picture is of another patient, set stills: true there"
)
Link = tuple[str, str]  # two videos that are one

log = logging.getLogger(__name__)


def regrouped(samples: list[Sample], are_stills: bool) -> list[Sample]:
    """With the videos that no single path could show."""
    if are_stills:
        return [
            replace(s, video=lone_video(s.image.stem, s.split)) if is_unnamed(s.video) else s
            for s in samples
        ]
    return _by_cvat_task(_by_subset(_by_name_in_one_folder(samples)))


def _by_name_in_one_folder(samples: list[Sample]) -> list[Sample]:
    """A folder that holds every frame is no video, if the names show several."""
    named = [video_named_in(sample.image.stem) for sample in samples]
    if len({sample.video for sample in samples}) > 1:
        return samples
    videos = {video for video in named if video and not is_unnamed(video)}
    if len(videos) < 2:
        return samples
    return [
        replace(sample, video=video or lone_video(sample.image.stem, sample.split))
        for sample, video in zip(samples, named, strict=True)
    ]


def _by_subset(samples: list[Sample]) -> list[Sample]:
    """Subsets that each have a `frame_000000` are of different videos."""
    unnamed = [sample for sample in samples if is_unnamed(sample.video) and "/" not in sample.video]
    if not _has_namesakes((sample.split, sample) for sample in unnamed):
        return samples
    renamed = {s: replace(s, video=f"{s.split or 'images'}/{s.video}") for s in unnamed}
    return [renamed.get(sample, sample) for sample in samples]


def _by_cvat_task(samples: list[Sample]) -> list[Sample]:
    """The ending tells a frame's video only where every video has the same frame numbers."""
    endings: dict[Sample, str] = {}
    numbers = defaultdict[str, dict[str, set[str]]](lambda: defaultdict(set))
    for sample in samples:
        if is_unnamed(sample.video) and (match := CVAT_FRAME.fullmatch(sample.image.stem)):
            endings[sample] = match[2] or ""
            numbers[sample.video][endings[sample]].add(match[1])
    settled = {
        video
        for video, by_ending in numbers.items()
        if len(by_ending) > 1 and all(each == by_ending.get("") for each in by_ending.values())
    }
    return [
        replace(s, video=s.video.replace("/", "_") + (endings[s] or "_0"))
        if s in endings and s.video in settled
        else s
        for s in samples
    ]


def _has_namesakes(placed: Iterable[tuple[str | None, Sample]]) -> bool:
    """Whether a picture's name is in two places. Roboflow's copies of one picture do not count."""
    places: dict[str, str | None] = {}
    return any(places.setdefault(s.image.stem, place) != place for place, s in placed)


def with_links(dataset: Dataset, is_split_given: bool = False) -> Dataset:
    """Links the videos that must stay on one side.

    Pictures can show that two videos are one, but not that they are two: frames a minute apart
    are no more alike than those of two patients. So if we are to choose the sides, all frames
    whose names show no video stay together.
    """
    if dataset.are_videos_stated:
        return dataset
    links = list(_alike_videos(dataset.samples))
    if links:
        first, second = links[0]
        _warn_once(
            f"{dataset.root}: '{first}' and '{second}' have nearly the same picture, so they count "
            f"as one video, as do any others that do. {HOW_TO_NAME}."
        )
    if not (is_split_given or any(sample.split == "val" for sample in dataset.samples)):
        free = [sample for sample in dataset.samples if sample.split != "test"]
        links += _in_several_folders(free)
        links += _parts_of_one(sorted({sample.video for sample in free}))
        unnamed = _without_a_video(free)
        links += pairwise(sample.video for sample in unnamed)
        if len(unnamed) > 1:
            _warn_once(
                f"{dataset.root}: the names of {len(unnamed)} frames, such as "
                f"{unnamed[0].image.name}, show no video, so they count as one. {HOW_TO_NAME}."
            )
    return replace(dataset, links=_first_of_each_group(links))


def _alike_videos(samples: Sequence[Sample]) -> Iterator[Link]:
    """Where names are clear it takes the same picture, since videos of one rig are all alike."""
    videos = {sample.video for sample in samples}
    if len(videos) == 1:
        return
    doubtful = {sample.video for sample in _without_a_video(samples)}
    doubtful |= {v for v in videos if ENDS_IN_A_NUMBER.search(v) and not RECORDING_TAG.search(v)}
    compared = evenly_chosen(samples, MAX_COMPARED)
    for first, second, likeness in near_copies([sample.image for sample in compared]):
        link = compared[first].video, compared[second].video
        if link[0] != link[1] and (likeness > SAME or not doubtful.isdisjoint(link)):
            yield link


def _in_several_folders(samples: Sequence[Sample]) -> Iterator[Link]:
    """As batch1/case7_010.png and batch2/case7_020.png are, unless the numbers start again."""
    by_name = defaultdict[str, list[Sample]](list)
    for sample in samples:
        if (video := video_named_in(sample.image.stem)) and not is_unnamed(video):
            by_name[video].append(sample)
    for own in by_name.values():
        if not _has_namesakes((sample.video, sample) for sample in own):
            yield from pairwise(sample.video for sample in own)


def _parts_of_one(videos: Sequence[str]) -> Iterator[Link]:
    """As case7_part1 and case7_part2 are, or case7 and case7_left."""
    known, parts = set(videos), defaultdict[str, list[str]](list)
    for video in videos:
        beginnings = (video[: gap.start()] for gap in re.finditer("[_ ./-]", video))
        yield from ((whole, video) for whole in beginnings if whole in known)
        if (match := PART.fullmatch(video)) and not is_unnamed(match[1]):
            parts[match[1]].append(video)
    for own in parts.values():
        yield from pairwise(own)


def _without_a_video(samples: Sequence[Sample]) -> list[Sample]:
    """Names that give nearly every frame a video of its own show none, unless they are our tags."""
    counts = Counter(sample.video for sample in samples)
    alone = {v for v, count in counts.items() if count == 1 and not RECORDING_TAG.search(v)}
    if len(alone) < max(FEW_FRAMES, 0.9 * len(samples)):
        alone.clear()
    return [sample for sample in samples if is_unnamed(sample.video) or sample.video in alone]


def _first_of_each_group(links: Iterable[Link]) -> dict[str, str]:
    earlier: dict[str, str] = {}

    def first(video: str) -> str:
        while video in earlier:
            earlier[video] = earlier.get(earlier[video], earlier[video])
            video = earlier[video]
        return video

    for link in links:
        low, high = sorted(map(first, link))
        if low != high:
            earlier[high] = low
    return {video: first(video) for video in earlier}


@cache
def _warn_once(line: str) -> None:
    """A command may open its dataset several times."""
    log.warning("%s", line)
