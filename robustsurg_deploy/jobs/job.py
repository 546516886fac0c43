"""Take one source to its outputs."""

import contextlib
import itertools
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path

from robustsurg_deploy.drawing.overlay import Overlay, OverlayStyle
from robustsurg_deploy.errors import InputError, one_line
from robustsurg_deploy.jobs.destinations import Destination
from robustsurg_deploy.jobs.report.sink import REPORT_FILES, ReportSink
from robustsurg_deploy.jobs.sinks import MaskSink, Sink, overlay_sink
from robustsurg_deploy.runtime.pipeline import Worker
from robustsurg_deploy.runtime.result import Result
from robustsurg_deploy.runtime.segmenter import Segmenter
from robustsurg_deploy.video.audio import AudioExcerpt
from robustsurg_deploy.video.file_source import FileSource
from robustsurg_deploy.video.frame import Source, Span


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


@dataclass
class Outcome:
    frames: int = 0
    unfamiliar: int = 0
    dropped: int = 0
    seconds: float = 0
    paths: list[Path] = field(default_factory=list)
    stopped_by: BaseException | None = None  # if set, the outputs are partial

    @property
    def partial(self) -> str | None:
        if isinstance(self.stopped_by, KeyboardInterrupt):
            return "interrupted"
        return one_line(self.stopped_by) if self.stopped_by else None


def run_job(
    segmenter: Segmenter,
    source: Source,
    outputs: Outputs,
    settings: Settings | None = None,
    on_result: Callable[[Result], object] = lambda result: None,
) -> Outcome:
    """Raises if nothing could be written. After that, a fault is reported in the outcome."""
    settings = settings or Settings()
    sinks = _open_sinks(segmenter, source, outputs, settings)
    outcome, started = Outcome(), time.perf_counter()
    with contextlib.closing(segmenter.stream(source, smooth=settings.smooth)) as results:
        if (first := next(results, None)) is None:
            raise InputError(f"{source.name}: no frames in the part asked for")
        for sink in sinks:
            sink.destination.begin()
        workers = [Worker(sink.write) for sink in sinks]
        try:
            for result in itertools.chain([first], results):
                for worker in workers:
                    worker.put(result)
                outcome.frames += 1
                outcome.unfamiliar += result.familiar is False
                on_result(result)
        except KeyboardInterrupt as interrupt:  # which is how a live recording ends
            outcome.stopped_by = None if source.is_live else interrupt
        except Exception as error:
            outcome.stopped_by = error
    _close(sinks, workers, outcome)
    outcome.dropped, outcome.seconds = source.dropped, time.perf_counter() - started
    return outcome


def _open_sinks(
    segmenter: Segmenter, source: Source, outputs: Outputs, settings: Settings
) -> list[Sink]:
    paths = [path for path in (outputs.overlay, outputs.masks, outputs.report) if path]
    for path in paths:
        if path.exists() and source.path and _holds(path, source.path):
            raise InputError(f"{path}: is the input; choose another output")
    if outputs.overlay and sum(path.resolve() == outputs.overlay.resolve() for path in paths) > 1:
        raise InputError(f"{outputs.overlay}: is given for two outputs")
    overlay, sinks = Overlay(segmenter.description, settings.style), list[Sink]()
    if outputs.overlay:
        audio = None
        if settings.keep_audio and isinstance(source, FileSource) and source.has_audio:
            audio = AudioExcerpt(source.open, source.origin)
        sinks.append(overlay_sink(outputs.overlay, outputs.overwrite, overlay, source, audio))
    if outputs.masks:
        sinks.append(MaskSink(outputs.masks, outputs.overwrite, segmenter.description))
    if outputs.report:
        folder = Destination(outputs.report, outputs.overwrite, owned=REPORT_FILES)
        sinks.append(ReportSink(folder, segmenter, source, settings.style, asdict(settings)))
    return sinks


def _holds(output: Path, source: Path) -> bool:
    """Whether writing the output could replace the source."""
    is_named_as_mask = source.stem.isdecimal() and source.suffix == ".png"
    return output.samefile(source) or (is_named_as_mask and output.samefile(source.parent))


def _close(sinks: list[Sink], workers: list[Worker[Result]], outcome: Outcome) -> None:
    steps: list[Callable[[], None]] = [worker.finish for worker in workers]
    steps += [lambda sink=sink: sink.close(outcome.partial) for sink in sinks]  # type: ignore[misc]
    for step in steps:
        try:
            step()
        except Exception as error:
            outcome.stopped_by = outcome.stopped_by or error
    for destination in (sink.destination for sink in sinks):
        if outcome.partial:
            with contextlib.suppress(OSError):  # on a full disk the first marker stays
                destination.mark_partial(outcome.partial)
        else:
            destination.complete()
        outcome.paths.append(destination.working if outcome.partial else destination.path)
