"""Tips, names and counts against boxes; identities on a clip; and the time that they add."""

import itertools
import time
from collections import defaultdict
from pathlib import Path

from benchmarks.accuracy import pictures
from benchmarks.common import Figures
from robustsurg_deploy import Segmenter
from robustsurg_deploy.data.datasets import open_dataset
from robustsurg_deploy.data.layouts.yolo import BoxDataset
from robustsurg_deploy.evaluation.instruments import score_instruments
from robustsurg_deploy.video.reading.sources import open_source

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
        "switches": sum(a != b for each in tracks.values() for a, b in itertools.pairwise(each)),
        "found_percent": round(100 * sum(map(len, tracks.values())) / in_view, 1),
    }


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
    return {
        "m2cai16 val": score_instruments(segmenter, boxes),
        "two_instruments": identities(segmenter, data / "two_instruments"),
        "streamed": added_time(segmenter, sorted(data.glob("videos/video*.mp4"))),
    }
