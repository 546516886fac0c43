"""Take one source to its outputs."""

import contextlib
import functools
import itertools
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

from robustsurg_deploy.backends.registry import BACKENDS
from robustsurg_deploy.drawing.overlay import Overlay, OverlayStyle
from robustsurg_deploy.jobs.outcome import Ending, Outcome
from robustsurg_deploy.outputs.destinations import Destination, FolderPart
from robustsurg_deploy.outputs.report import REPORT_FILES, ReportSink
from robustsurg_deploy.outputs.sinks import (
    LinesSink,
    Sink,
    StreamSink,
    is_mask_video,
    mask_sink,
    overlay_sink,
)
from robustsurg_deploy.runtime.pipeline import Worker
from robustsurg_deploy.runtime.result import Result
from robustsurg_deploy.runtime.segmenter import Segmenter
from robustsurg_deploy.support.errors import (
    InputError,
    RobustSurgError,
    SettingError,
)
from robustsurg_deploy.support.signals import stopping_on_signals
from robustsurg_deploy.support.stopping import Stop
from robustsurg_deploy.video.hardware import Codecs
from robustsurg_deploy.video.source import Source
from robustsurg_deploy.video.span import Span
from robustsurg_deploy.video.writing.encoding import CodecChoice


@dataclass(frozen=True)
class Settings:
    style: OverlayStyle = field(default_factory=OverlayStyle)
    span: Span = field(default_factory=Span)
    smooth: bool = True
    keep_audio: bool = False


@dataclass(frozen=True)
class Outputs:
    overlay: Path | None = None
    masks: Path | None = None
    report: Path | None = None
    overwrite: bool = False
    lines: Path | None = None  # of JSON; "-" is the standard output
    url: str | None = field(default=None, repr=False)  # to send the overlay to

    @property
    def paths(self) -> list[Path]:
        return [path for path in (self.overlay, self.masks, self.report, self.lines) if path]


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
    """Raises if nothing could be written. After that, a fault is reported in the outcome.

    Ctrl-C and SIGTERM set `stop`, which ends the run and keeps what it wrote.
    """
    settings = settings or Settings()
    stop = stop or Stop()
    codecs = Codecs(source, segmenter.cores, BACKENDS[segmenter.backend.name].on_gpu)
    sinks = [*more_sinks, *_open_sinks(segmenter, source, outputs, settings, codecs.encoder_for)]
    outcome = Outcome()
    started = time.perf_counter()
    results = segmenter.stream(source, smooth=settings.smooth, stop=stop)
    with stopping_on_signals(stop):
        with contextlib.closing(results):
            first = next(results, None)
            if first is None and stop.is_set():
                return Outcome(Ending.INTERRUPTED)
            if first is None:
                raise InputError(f"{source.name}: no frames in the part asked for")
            outcome.first_frame_at = time.time()
            for destination in _destinations(sinks):
                destination.begin()
            workers = [Worker(sink.write, stop, segmenter.cores.overlap) for sink in sinks]
            try:
                for result in itertools.chain([first], results):
                    for worker in workers:
                        worker.put(result)
                    outcome.frames += 1
                    if result.familiar is False:
                        outcome.unfamiliar += 1
                    on_result(result)
            except KeyboardInterrupt:
                stop.set()
            except Exception as error:
                outcome.fail(error)
            _settle_ending(outcome, source, stop)
        _close(sinks, workers, outcome)
    outcome.report = next((sink.report for sink in sinks if isinstance(sink, ReportSink)), None)
    outcome.codecs = str(codecs)
    outcome.dropped = source.dropped
    outcome.seconds = time.perf_counter() - started
    return outcome


def _settle_ending(outcome: Outcome, source: Source, stop: Stop) -> None:
    lost = source.omissions.lost
    if stop.is_set():
        if not source.is_live:  # a live recording has no other way to end
            outcome.interrupt()
    elif lost:
        outcome.fail(LostFramesError(f"{source.name}: {lost} frames are lost to damage"))


def _open_sinks(
    segmenter: Segmenter, source: Source, outputs: Outputs, settings: Settings, codec: CodecChoice
) -> list[Sink]:
    """In the order in which they close: the quick ones first."""
    paths = outputs.paths
    for path in paths:
        if path.exists() and source.path and _holds(path, source.path):
            raise InputError(f"{path}: is the input; choose another output")
    files = [outputs.overlay, outputs.lines]
    if outputs.masks and is_mask_video(outputs.masks):
        files.append(outputs.masks)
    for file in files:
        if file and sum(path.resolve() == file.resolve() for path in paths) > 1:
            raise InputError(f"{file}: is given for two outputs")
    description = segmenter.description
    overwrite = outputs.overwrite
    overlay = Overlay(description, settings.style)
    sinks: list[Sink] = []
    if outputs.lines:
        sinks.append(LinesSink(outputs.lines, overwrite, description))
    if outputs.url:
        sinks.append(StreamSink(outputs.url, overlay, source.rate, codec))
    if outputs.report:
        folder = Destination(outputs.report, overwrite, FolderPart("report", REPORT_FILES))
        video = outputs.overlay.name if outputs.overlay else None
        sinks.append(ReportSink(folder, segmenter, source, settings.style, asdict(settings), video))
    if outputs.masks:
        sinks.append(mask_sink(outputs.masks, overwrite, description, source.rate))
    if outputs.overlay:
        sinks.append(
            overlay_sink(outputs.overlay, overwrite, overlay, source, settings.keep_audio, codec)
        )
    elif settings.keep_audio:
        raise SettingError("--keep-audio needs an overlay video; name one with -o")
    return sinks


def _destinations(sinks: list[Sink]) -> list[Destination]:
    return [sink.destination for sink in sinks if sink.destination]


def _holds(output: Path, source: Path) -> bool:
    """Whether writing the output could replace the source."""
    is_named_as_mask = source.stem.isdecimal() and source.suffix == ".png"
    return output.samefile(source) or (is_named_as_mask and output.samefile(source.parent))


def _close(sinks: list[Sink], workers: list[Worker[Result]], outcome: Outcome) -> None:
    def attempt(step: Callable[[], None]) -> None:
        try:
            step()
        except KeyboardInterrupt:
            outcome.interrupt()
        except Exception as error:
            outcome.fail(error)

    for worker in workers:
        attempt(worker.finish)
    for sink, worker in zip(sinks, workers, strict=True):
        if not worker.is_busy:
            attempt(functools.partial(sink.close, outcome.partial))
    for destination in reversed(_destinations(sinks)):
        if outcome.partial:
            with contextlib.suppress(OSError):  # on a full disk the first marker stays
                destination.mark_partial(outcome.partial)
        else:
            destination.complete()
        outcome.paths.append(destination.working if outcome.partial else destination.path)
