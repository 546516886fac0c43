"""Tips against masks and boxes; names; tracks on clips; and the time that instruments add."""

import itertools
import time
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from benchmarks.accuracy import pictures
from benchmarks.common import Figures
from robustsurg_deploy import Segmenter
from robustsurg_deploy.data.datasets import open_dataset
from robustsurg_deploy.data.layouts.yolo import BoxDataset
from robustsurg_deploy.description.vocabulary import UNKNOWN_KIND, role_by_name
from robustsurg_deploy.evaluation.instruments import score_instruments
from robustsurg_deploy.evaluation.naming import ABSENT_KINDS
from robustsurg_deploy.evaluation.tips import TipErrors
from robustsurg_deploy.runtime.result import Result
from robustsurg_deploy.support.files import find_files
from robustsurg_deploy.support.pictures import IMAGE_SUFFIXES, read_image
from robustsurg_deploy.video.reading.sources import open_source

CLIPS = "video05", "video26", "video43"
MIN_IOU = 0.3  # for an instrument to count as one of the true ones


def identities(segmenter: Segmenter, folder: Path) -> Figures:
    """A switch is a true instrument whose track differs from the one that it last had."""
    sides = [pictures(folder / f"{side}_mask.avi") for side in ("left", "right")]
    tracks = defaultdict[int, list[int | None]](list)
    in_view = 0
    for result, *masks in zip(segmenter.stream(folder / "video.avi"), *sides, strict=False):
        for side, truth in enumerate(mask[..., 0] > 35 for mask in masks):
            in_view += bool(truth.any())
            overlaps = {
                each.track: (each.mask & truth).sum() / (each.mask | truth).sum().clip(1)
                for each in result.instruments
            }
            if max(overlaps.values(), default=0) >= MIN_IOU:
                tracks[side].append(max(overlaps, key=overlaps.__getitem__))
    return {
        "switches": sum(map(changes, tracks.values())),
        "found_percent": round(100 * sum(map(len, tracks.values())) / in_view, 1),
    }


def tip_errors(segmenter: Segmenter, folder: Path, classes: str) -> Figures:
    dataset = open_dataset(folder, classes)
    instrument_ids = [
        index
        for index, name in enumerate(dataset.labels.names)
        if role_by_name(name) == "instrument"
    ]
    errors = TipErrors()
    for sample in dataset.samples:
        image, mask = dataset.read(sample)
        result = segmenter(image)
        errors.add(result.instruments, np.isin(mask, instrument_ids), result.scope)
    return errors.summary()


def strange_names(results: Iterable[Result]) -> Figures:
    """For footage that shows no clipper and no specimen bag."""
    names = [each.name for result in results for each in result.instruments]
    return {
        "instruments": len(names),
        "impossible_percent": round(100 * sum(map(names.count, ABSENT_KINDS)) / len(names), 1),
        "unknown_percent": round(100 * names.count(UNKNOWN_KIND) / len(names), 1),
    }


def steadiness(results: Iterable[Result]) -> Figures:
    """Of settled tracks in familiar frames, as a live overlay shows them."""
    names = defaultdict[int | None, list[str]](list)
    verdicts = []
    for result in results:
        verdicts.append(result.familiar)
        for each in result.instruments.detections:
            if each.is_settled and result.familiar:
                names[each.track].append(each.name)
    return {
        "tracks": len(names),
        "changes_of_name": sum(map(changes, names.values())),
        "changes_of_familiar": changes(verdicts),
    }


def changes(values: Iterable[object]) -> int:
    return sum(before != after for before, after in itertools.pairwise(values))


def added_time(segmenter: Segmenter, clips: list[Path]) -> Figures:
    """Against all else from a decoded frame to its full-size mask."""
    total = 0.0
    added = 0.0
    for clip in clips:
        session = segmenter.session()
        for frame in list(open_source(clip).frames()):
            started = time.perf_counter()
            result = session.take(frame)
            assert result.mask.size
            total += time.perf_counter() - started
            added += result.stage_seconds["instruments"]
    return {"added_percent": round(100 * added / (total - added), 1)}


def measure(data: Path, model: str = "lite") -> Figures:
    segmenter = Segmenter(model)
    boxes = open_dataset(data / "m2cai16").subset("val")
    assert isinstance(boxes, BoxDataset)
    robotic = find_files(data / "desmoke", IMAGE_SUFFIXES)
    return {
        "m2cai16 val": score_instruments(segmenter, boxes),
        "m2cai16 val, by tiny": score_instruments(Segmenter("tiny"), boxes),
        "endoscapes val": tip_errors(segmenter, data / "endoscapes/val", "endoscapes"),
        "robustmis val": tip_errors(segmenter, data / "robustmis/val", "robustmis"),
        "strange names": {
            "desmoke": strange_names(map(segmenter, map(read_image, robotic))),
            "two_instruments": strange_names(
                segmenter.stream(data / "two_instruments/video.avi", fps=5)
            ),
            "hysterectomy": strange_names(segmenter.stream(data / "videos/hysterectomy_1080p.mp4")),
        },
        "clips": {
            f"{name} at {fps}": steadiness(segmenter.stream(data / f"clips/{name}.mp4", fps=fps))
            for name in CLIPS
            for fps in (25, 5)
        },
        "two_instruments": identities(segmenter, data / "two_instruments"),
        "streamed": added_time(segmenter, sorted(data.glob("videos/video*.mp4"))),
    }
