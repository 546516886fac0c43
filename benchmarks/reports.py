"""A report's measures against people's labels, and how they drift as the frame rate falls."""

import csv
import itertools
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.accuracy import pictures
from benchmarks.common import Figures
from robustsurg_deploy import Segmenter
from robustsurg_deploy.analysis.first_pass import Observation, Observer, Sighting
from robustsurg_deploy.analysis.motion import Motion
from robustsurg_deploy.analysis.second_pass import Findings, SecondPass
from robustsurg_deploy.description.vocabulary import SPECIMEN_BAG, UNKNOWN_KIND
from robustsurg_deploy.scope.geometry import Box
from robustsurg_deploy.support.arrays import Array

RATES = (25, 10, 5, 2, 1, 0.5, 0.25)
END_DEPTH = 0.01  # in widths; a true tip is the middle of the pixels this near to the far end
Kinds = list[set[str]]  # in view at each whole second
Values = dict[tuple[str, str], float]  # by clip and kind


def observed(segmenter: Segmenter, clip: Path, rate: float | None = None) -> list[Observation]:
    observe = Observer(segmenter.description.class_ids("instrument"))
    return list(map(observe, segmenter.stream(clip, fps=rate)))


def second_pass(segmenter: Segmenter, frames: Sequence[Observation]) -> Findings:
    with tempfile.TemporaryDirectory() as folder:
        return SecondPass(frames, segmenter.description).write_tables(Path(folder))


def labelled_kinds(clip: Path) -> Kinds:
    rows = csv.DictReader(clip.with_suffix(".csv").read_text().splitlines())
    return [{kind for kind in row if kind != "second" and row[kind] == "1"} for row in rows]


def reported_kinds(findings: Findings, seconds: int) -> Kinds:
    in_view = findings.activity.in_view
    return [
        {kind for kind in in_view if any(a <= second < b for a, b in in_view[kind])}
        for second in range(seconds)
    ]


def labelled_entries(kinds: Kinds) -> int:
    return sum(len(now - before) for before, now in itertools.pairwise([set(), *kinds]))


def labelled_seconds(clip: str, kinds: Kinds) -> Values:
    return {(clip, kind): sum(kind in each for each in kinds) for kind in set().union(*kinds)}


def labelled_seconds_with(clip: str, kinds: Kinds, least: int) -> Values:
    """The labels cannot show two of one kind."""
    return {(clip, ""): sum(len(each - {SPECIMEN_BAG}) >= least for each in kinds)}


def values_of(clip: str, findings: Findings) -> dict[str, Values]:
    """Every measure, whether or not the frame rate is enough for it."""
    activity = findings.activity
    values: dict[str, Values] = {"seconds_in_view": {}, "entries": {}, "tip_maps": {}}
    for kind, intervals in activity.in_view.items():
        tracks = [track for track in findings.tracks.all if track.name == kind]
        values["seconds_in_view"][clip, kind] = sum(each.seconds for each in intervals)
        values["entries"][clip, kind] = sum(track.entries for track in tracks)
    for name, least in ("seconds_with_instruments", 1), ("seconds_with_two_instruments", 2):
        counts = activity.seconds_by_count
        values[name] = {(clip, ""): sum(counts[count] for count in counts if count >= least)}
    # All kinds together, so that a change of name is not counted again as one of motion.
    for name, value in sum(activity.motion.values(), Motion()).measures().items():
        values[name] = {(clip, ""): value or 0}
    regions = sum(activity.tip_maps.values(), np.zeros((18, 32))).reshape(3, 6, 4, 8).sum((1, 3))
    values["tip_maps"] = {(clip, str(at)): value for at, value in np.ndenumerate(regions)}
    return values


def pooled(each_clip: Iterable[Values]) -> Values:
    return {key: value for values in each_clip for key, value in values.items()}


def error_percent(got: Values, true: Values) -> float:
    """The sum of the differences, over the sum of the true values."""
    differences = sum(abs(got.get(key, 0) - true.get(key, 0)) for key in {*got, *true})
    return round(float(100 * differences / sum(map(abs, true.values()))), 1)


def against_labels(findings: Mapping[str, Findings], labels: Mapping[str, Kinds]) -> Figures:
    """An instrument that is called unknown is neither right nor false, so its kind is missed."""
    pairs = [
        (got - {UNKNOWN_KIND}, true)
        for clip, kinds in labels.items()
        for got, true in zip(reported_kinds(findings[clip], len(kinds)), kinds, strict=True)
    ]
    right = sum(len(got & true) for got, true in pairs)
    reported = sum(len(got) for got, _ in pairs)
    labelled = sum(len(true) for _, true in pairs)
    values = [values_of(clip, findings[clip]) for clip in labels]
    truths = {
        "seconds_in_view": [labelled_seconds(*each) for each in labels.items()],
        "seconds_with_instruments": [labelled_seconds_with(*each, 1) for each in labels.items()],
        "seconds_with_two_instruments": [labelled_seconds_with(*e, 2) for e in labels.items()],
    }
    return {
        "kinds_f1": round(200 * right / (reported + labelled), 1),
        "kinds_precision": round(100 * right / max(reported, 1), 1),
        "kinds_recall": round(100 * right / labelled, 1),
        "entries": sum(sum(each["entries"].values()) for each in values),
        "labelled_entries": sum(map(labelled_entries, labels.values())),
        "error_percent": {
            name: error_percent(pooled(each[name] for each in values), pooled(true))
            for name, true in truths.items()
        },
    }


def drift(findings: Mapping[str, Findings], reference: Mapping[str, Findings]) -> Figures:
    got, true = ([values_of(*each) for each in run.items()] for run in (findings, reference))
    return {
        name: error_percent(pooled(each[name] for each in got), pooled(each[name] for each in true))
        for name in true[0]
    }


def true_sighting(track: int, mask: Array, kinds: int) -> Sighting:
    """Its tip is the part of its mask that is farthest from its side of the picture's rim."""
    points = np.argwhere(mask)[:, ::-1]
    depth = np.minimum(points, mask.shape[::-1] - points).min(axis=1)
    base = points[depth <= depth.min() + 2].mean(axis=0)
    reach = np.hypot(*(points - base).T)
    tip = points[reach > reach.max() - END_DEPTH * mask.shape[1]].mean(axis=0)
    return Sighting(
        live_track=track,
        kind_scores=tuple(np.eye(kinds)[track].tolist()),
        confidence=1,
        tip=(tip[0], tip[1]),
        tip_depth=1,
        base=(base[0], base[1]),
        at_rim=True,
        box=Box.whole(mask),
    )


def against_true_paths(segmenter: Segmenter, folder: Path) -> Figures:
    """The same measures, over the same frames, of the model's tips and of the true masks' ends."""
    frames = observed(segmenter, folder / "video.avi")
    kinds = next(len(each.kind_scores) for frame in frames for each in frame.sightings)
    sides = [pictures(folder / f"{side}_mask.avi") for side in ("left", "right")]
    true_frames = []
    for frame, *masks in zip(frames, *sides, strict=False):
        present = ((side, mask[..., 0] > 35) for side, mask in enumerate(masks))
        sightings = (true_sighting(side, mask, kinds) for side, mask in present if mask.sum() > 99)
        true_frames.append(replace(frame, sightings=tuple(sightings)))
    findings = second_pass(segmenter, frames)
    got, true = values_of("", findings), values_of("", second_pass(segmenter, true_frames))
    figures: Figures = {
        name: {"reported": got[name]["", ""], "true": true[name]["", ""]}
        for name in Motion().measures()
    }
    return figures | {
        "tip_maps_error_percent": error_percent(got["tip_maps"], true["tip_maps"]),
        "usable_seconds": findings.summary["usable_seconds"],
    }


def measure(data: Path, model: str = "lite") -> Figures:
    segmenter = Segmenter(model)
    clips = sorted(data.glob("clips/*.mp4"))
    labels = {clip.stem: labelled_kinds(clip) for clip in clips}
    by_rate = {
        rate: {clip.stem: second_pass(segmenter, observed(segmenter, clip, rate)) for clip in clips}
        for rate in RATES
    }
    full = by_rate[RATES[0]]
    return {
        "model": model,
        "against labels": {rate: against_labels(by_rate[rate], labels) for rate in RATES},
        "drift from 25 a second, percent": {rate: drift(by_rate[rate], full) for rate in RATES[1:]},
        "clips": {
            clip: [
                f"{track.name} {stay.start.time:.1f} to {stay.end.time:.1f} s"
                for track in findings.tracks.all
                for stay in track.stays
            ]
            for clip, findings in full.items()
        },
        "two_instruments": against_true_paths(segmenter, data / "two_instruments"),
    }
