"""Take one source to its outputs."""

import contextlib
import functools
import itertools
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from robustsurg_deploy.analysis.page import VideoLink
from robustsurg_deploy.backends.registry import BACKENDS
from robustsurg_deploy.drawing.overlay import Overlay
from robustsurg_deploy.jobs.closing import close_outputs
from robustsurg_deploy.jobs.outcome import Ending, Outcome
from robustsurg_deploy.jobs.plan import (
    Destinations,
    Outputs,
    Settings,
    destinations_of,
    provenance_of,
)
from robustsurg_deploy.outputs.overlay_marks import mark_file, mark_of, video_link, write_mark
from robustsurg_deploy.outputs.records import Provenance, Tally
from robustsurg_deploy.outputs.report import ReportSink
from robustsurg_deploy.outputs.sinks import (
    STANDARD_OUTPUT,
    LinesSink,
    Sink,
    StreamSink,
    mask_sink,
    overlay_sink,
)
from robustsurg_deploy.runtime.pipeline import Worker
from robustsurg_deploy.runtime.result import Result
from robustsurg_deploy.runtime.segmenter import Segmenter
from robustsurg_deploy.support.errors import InputError, RobustSurgError, SettingError
from robustsurg_deploy.support.files import sha256_of
from robustsurg_deploy.support.signals import stopping_on_signals
from robustsurg_deploy.support.stopping import Stop
from robustsurg_deploy.video.hardware import Codecs
from robustsurg_deploy.video.reading.live import LiveSource
from robustsurg_deploy.video.source import Source, warn_of_assumed_rate
from robustsurg_deploy.video.span import Span
from robustsurg_deploy.video.writing.encoding import CodecChoice
from robustsurg_deploy.video.writing.sender import VideoSender


@dataclass(frozen=True, kw_only=True)
class Job:
    segmenter: Segmenter
    source: Source
    outputs: Outputs
    settings: Settings
    provenance: Provenance
    destinations: Destinations  # the locked ones to write, which may be only some of `outputs`
    is_in_archive: bool = False  # then its notes name no file, and its folders no one patient


class LostFramesError(RobustSurgError):
    """The source was read to its end, but frames in it are damaged beyond use."""


def run_job(
    segmenter: Segmenter,
    source: Source,
    outputs: Outputs,
    settings: Settings | None = None,
    on_result: Callable[[Result], object] = lambda result: None,
    stop: Stop | None = None,
    more_sinks: Sequence[Sink] = (),
) -> Outcome:
    """Lock the outputs and `carry_out` the job. It replaces nothing without `outputs.overwrite`."""
    settings = settings or Settings()
    inputs = source.paths
    destinations = destinations_of(outputs, inputs)
    with locked(destinations):
        for destination in destinations.values():
            destination.refuse_existing()
        model_hash = sha256_of(segmenter.model_path)
        job = Job(
            segmenter=segmenter,
            source=source,
            outputs=outputs,
            settings=settings,
            provenance=provenance_of(
                inputs, model_hash, segmenter.framing, settings, segmenter.views
            ),
            destinations=destinations,
        )
        return carry_out(job, stop or Stop(), on_result, more_sinks)


@contextlib.contextmanager
def locked(destinations: Destinations) -> Iterator[None]:
    with contextlib.ExitStack() as locks:
        for destination in destinations.values():
            locks.enter_context(destination)
        yield


def is_feed(source: Source) -> bool:
    """Whether stopping is its only way to end. A recording at its own pace has an end."""
    return isinstance(source, LiveSource) and not source.is_recording


def carry_out(
    job: Job,
    stop: Stop,
    on_result: Callable[[Result], object] = lambda result: None,
    more_sinks: Sequence[Sink] = (),
) -> Outcome:
    """Raises if nothing could be written. After that, a fault is reported in the outcome.

    Ctrl-C and SIGTERM set `stop`, which ends the run and keeps what it wrote.
    """
    segmenter = job.segmenter
    source = job.source
    for destination in job.destinations.values():
        destination.reserve()
    codecs = Codecs(source, segmenter.cores, BACKENDS[segmenter.backend.name].on_gpu)
    mark = mark_of(job.provenance)
    sinks = [*more_sinks, *_open_sinks(job, codecs.encoder_for, mark)]
    if job.outputs.report or job.outputs.lines or job.settings.span != Span():
        warn_of_assumed_rate(source)
    outcome = Outcome(provenance=job.provenance)
    started = time.perf_counter()
    results = segmenter.stream(source, smooth=job.settings.smooth, stop=stop)
    with stopping_on_signals(stop):
        with contextlib.closing(results):
            first = next(results, None)
            if first is None and stop.is_set():
                return Outcome(Ending.INTERRUPTED)
            if first is None:
                raise InputError(f"{source.name}: no frames in the part asked for")
            outcome.first_frame_at = time.time()
            for destination in job.destinations.values():
                destination.begin(job.provenance)
            writers = [functools.partial(_write, sink) for sink in sinks]
            workers = [Worker(write, stop, segmenter.cores.overlap) for write in writers]
            try:
                for result in itertools.chain([first], results):
                    for worker in workers:
                        worker.put(result)
                    outcome.frames += 1
                    outcome.length = round(result.time + result.source.duration - first.time, 3)
                    if result.familiar is False:
                        outcome.unfamiliar += 1
                    outcome.not_inside += not result.is_inside
                    on_result(result)
            except KeyboardInterrupt:
                stop.set()
            except Exception as error:
                outcome.fail(error)
            _settle_ending(outcome, source, stop)
            _note_views(job, outcome)
        tally = Tally(
            frames=outcome.frames,
            unfamiliar=outcome.unfamiliar,
            seconds=round(time.perf_counter() - started, 1),
            length=outcome.length,
            notes=tuple(source.omissions.notes) if job.is_in_archive else (),
        )
        close_outputs(sinks, workers, tally, outcome)
        _mark_overlay(job, outcome, mark)
    outcome.report = next((sink.report for sink in sinks if isinstance(sink, ReportSink)), None)
    outcome.codecs = str(codecs)
    outcome.dropped = source.dropped
    outcome.seconds = time.perf_counter() - started
    return outcome


def _mark_overlay(job: Job, outcome: Outcome, mark: str) -> None:
    """A video that has been replaced must not keep the mark of the one before."""
    overlay = job.outputs.overlay
    if overlay and overlay in (*outcome.paths, *outcome.partial_paths):
        with contextlib.suppress(OSError):  # without its mark, the page asks for the video
            is_wanted = job.outputs.report or job.is_in_archive or mark_file(overlay).exists()
            mark_file(overlay).unlink(missing_ok=True)
            if is_wanted and overlay.is_file():
                write_mark(overlay, mark)


def _write(sink: Sink, result: Result) -> None:
    if sink.destination:
        sink.destination.require_in_place()
    sink.write(result)


def _settle_ending(outcome: Outcome, source: Source, stop: Stop) -> None:
    lost = source.omissions.lost
    if stop.is_set():
        if not is_feed(source):
            outcome.interrupt()
    elif lost:
        outcome.fail(LostFramesError(f"{source.name}: {lost} frames are lost to damage"))


def _note_views(job: Job, outcome: Outcome) -> None:
    """Most operations leave the body now and then. Other footage may never seem to be in it."""
    outputs = job.outputs
    leaves_them_out = outputs.overlay or outputs.url or outputs.report
    if leaves_them_out and 2 * outcome.not_inside > outcome.frames:
        job.source.omissions.note(
            f"{outcome.not_inside} of {outcome.frames} frames do not look like the inside of a "
            "body, so they are not painted or measured; --no-views takes every frame"
        )


def _open_sinks(job: Job, codec: CodecChoice, mark: str) -> list[Sink]:
    """In the order in which they close: the quick ones first."""
    outputs = job.outputs
    source = job.source
    settings = job.settings
    description = job.segmenter.description
    if settings.keep_audio and not outputs.overlay:
        raise SettingError("--keep-audio needs an overlay video; name one with -o")
    overlay = Overlay(description, settings.style)
    sinks: list[Sink] = []
    if outputs.lines == STANDARD_OUTPUT or "lines" in job.destinations:
        sinks.append(LinesSink(job.destinations.get("lines"), description))
    if report := job.destinations.get("report"):
        video = VideoLink()
        if outputs.overlay:
            video = video_link(report.path, outputs.overlay, mark, job.is_in_archive)
        sinks.append(
            ReportSink(
                report, job.segmenter, source, settings.style, job.provenance, video, outputs.title
            )
        )
    if masks := job.destinations.get("masks"):
        sinks.append(mask_sink(masks, description, source.rate))
    if painted := job.destinations.get("overlay"):
        sinks.append(overlay_sink(painted, overlay, source, settings.keep_audio, codec))
    if outputs.url:
        is_sole_output = not sinks
        sender = VideoSender(outputs.url, source.rate, codec, outputs.ca_file, is_sole_output)
        sinks.append(StreamSink(sender, overlay))
    return sinks
