"""Measure candidates in one interleaved run."""

import functools
import tempfile
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from robustsurg_deploy.backends.hardware import cpu_name
from robustsurg_deploy.bench.candidates import Candidate, plan
from robustsurg_deploy.bench.subject import Subject, measure_start_up
from robustsurg_deploy.bench.timing import BUDGET_MS, StageTimes, interleave, percentiles
from robustsurg_deploy.scope.inputs import fit_to_input
from robustsurg_deploy.support.arrays import Array, Image, Size
from robustsurg_deploy.support.errors import MissingExtraError
from robustsurg_deploy.video.phantom import LABEL, Phantom
from robustsurg_deploy.weights import is_checkpoint

Report = dict[str, Any]
AGREEMENT_FRAMES = 4
PHANTOM_FRAMES = 24


@dataclass(frozen=True)
class Options:
    models: Sequence[str] = ("lite",)
    backends: Sequence[str] = ("auto",)
    precisions: Sequence[str] = ()
    sizes: Sequence[Size] = ()
    video: str | None = None
    frames: int = 200
    pace: float | None = 25  # frames a second of the paced pass; None skips it
    budget_ms: float = BUDGET_MS
    profile: bool = False


def run_benchmark(options: Options) -> Report:
    frames, name, shared_stages = _load_frames(options)
    with tempfile.TemporaryDirectory() as folder:
        candidates = plan(
            options.models,
            options.backends,
            options.precisions,
            options.sizes,
            frames,
            Path(folder),
        )
        subjects = [Subject(candidate.path, candidate.backend) for candidate in candidates]
        results = _time(subjects, frames, options)
        sample = frames[:: max(1, len(frames) // AGREEMENT_FRAMES)][:AGREEMENT_FRAMES]
        reference = functools.cache(lambda path: _reference_answers(path, sample))
        for result, candidate, subject in zip(results, candidates, subjects, strict=True):
            result |= _describe(candidate, subject)
            result |= measure_start_up(candidate.path, subject.engine.info.name, frames[0])
            result["agreement"] = _agreement(subject, sample, reference(candidate.reference))
            if options.profile:
                picture = fit_to_input(frames[0], subject.engine.description.input_size)
                result["profile"] = subject.engine.profile(picture[None])
        shared_stages |= _time_video_stages(subjects, results, frames, options)
    return {
        "cpu": cpu_name(),
        "frames": options.frames,
        "source": name,
        "frame_size": frames[0].shape[:2],
        "budget_ms": options.budget_ms,
        "pace": options.pace,
        "video_stages": {stage: percentiles(times) for stage, times in shared_stages.items()},
        "results": results,
    }


def _load_frames(options: Options) -> tuple[list[Image], str, dict[str, list[float]]]:
    if options.video is None:
        phantom = Phantom()
        return [phantom.draw(index / 25)[0] for index in range(PHANTOM_FRAMES)], LABEL, {}
    from robustsurg_deploy.bench.video_stages import read_frames
    from robustsurg_deploy.video.reading.sources import open_source

    source = open_source(options.video)
    frames, decoding = read_frames(source, options.frames)
    return frames, source.name, {} if source.is_live else {"decode": decoding}


def _time(subjects: list[Subject], frames: list[Image], options: Options) -> list[Report]:
    def run_pass(pace: float | None) -> tuple[list[StageTimes], dict[int, list[float]]]:
        stage_times = [StageTimes() for _ in subjects]

        def call(number: int, index: int) -> None:
            seconds = subjects[number].stage_seconds(frames[index % len(frames)])
            if index >= 0:
                stage_times[number].add(seconds)

        calls = {number: functools.partial(call, number) for number in range(len(subjects))}
        return stage_times, interleave(calls, options.frames, pace)

    def summary(seconds: list[float]) -> Report:
        over = 100 * np.mean(np.array(seconds) * 1000 > options.budget_ms)
        return percentiles(seconds) | {"over_budget_percent": round(float(over), 2)}

    stage_times, flat_out = run_pass(None)
    paced = run_pass(options.pace)[1] if options.pace else {}
    return [
        {
            "frame_to_mask": summary(flat_out[number]),
            "paced": summary(paced[number]) if paced else None,
            "stages": {stage: percentiles(times) for stage, times in stages.seconds.items()},
            "samples_ms": [round(1000 * seconds, 3) for seconds in flat_out[number]],
        }
        for number, stages in enumerate(stage_times)
    ]


def _describe(candidate: Candidate, subject: Subject) -> Report:
    description = subject.engine.description
    parameters = description.parameters
    gmac = description.gmac
    if is_checkpoint(candidate.path):
        from robustsurg_deploy.models.checkpoint import load_checkpoint
        from robustsurg_deploy.models.folding import FoldedNetwork

        folded = FoldedNetwork(load_checkpoint(candidate.path)[0])
        parameters, gmac = folded.count_work(description.input_size)
    return {
        "model": candidate.model,
        "task": description.task,
        "trained": description.trained,
        "input_size": description.input_size,
        "file_precision": description.precision,
        "backend": asdict(subject.engine.info),
        "parameters": parameters,
        "gmac": gmac,
    }


def _reference_answers(path: Path | None, frames: list[Image]) -> list[Array] | None:
    if path is None:
        return None
    try:
        subject = Subject(path, "torch" if is_checkpoint(path) else "openvino")
    except MissingExtraError:
        return None
    return [subject.answer(frame) for frame in frames]


def _agreement(subject: Subject, frames: list[Image], expected: list[Array] | None) -> float | None:
    if expected is None:
        return None
    shares = [np.mean(subject.answer(f) == e) for f, e in zip(frames, expected, strict=True)]
    return round(100 * float(np.mean(shares)), 2)


def _time_video_stages(
    subjects: list[Subject], results: list[Report], frames: list[Image], options: Options
) -> dict[str, list[float]]:
    if find_spec("av") is None or subjects[0].segmenter is None:
        return {}
    from robustsurg_deploy.bench import video_stages
    from robustsurg_deploy.video.reading.sources import open_source

    for subject, result in zip(subjects, results, strict=True):
        if subject.segmenter is None or not options.video:
            continue
        source = open_source(options.video)
        if source.is_live:
            ages = video_stages.frame_ages(subject.segmenter, source, options.frames)
            result["frame_age"] = percentiles(ages) | {"dropped": source.dropped}
    return video_stages.time_outputs(subjects[0].segmenter, frames, options.frames)


def missed_budget(report: Report) -> list[Report]:
    """The results whose p99, flat out or paced, is over the budget."""
    return [
        result
        for result in report["results"]
        if any(
            p and p["p99"] > report["budget_ms"] for p in (result["frame_to_mask"], result["paced"])
        )
    ]
