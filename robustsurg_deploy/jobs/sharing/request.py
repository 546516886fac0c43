"""What is asked of each recording, and which parts of it that makes into copies."""

import contextlib
import json
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from robustsurg_deploy.runtime.session import Frames
from robustsurg_deploy.scope.geometry import Box
from robustsurg_deploy.sharing.video.copying import Copier, NothingToKeepError, Treatment
from robustsurg_deploy.sharing.video.cuts import MARGINS_S, MIN_KEPT_S
from robustsurg_deploy.sharing.video.hits import finding_hits
from robustsurg_deploy.sharing.video.survey import Survey
from robustsurg_deploy.support.cores import Cores
from robustsurg_deploy.support.errors import InputError
from robustsurg_deploy.video.frame import Frame
from robustsurg_deploy.video.reading.options import Reading
from robustsurg_deploy.video.reading.sources import open_source
from robustsurg_deploy.video.source import CutOffError, Source, warn_of_assumed_rate
from robustsurg_deploy.video.span import Span

CONTEXT_S = MARGINS_S["outside"] + MIN_KEPT_S  # a stay this near to the part asked for affects it


@dataclass(frozen=True)
class Request:
    treatment: Treatment = field(default_factory=Treatment)
    span: Span = field(default_factory=Span)
    around: tuple[str, ...] = ()  # kinds of instrument
    padding: float = 0
    reading: Reading = field(default_factory=Reading)

    def as_stored(self) -> dict[str, Any]:
        return json.loads(json.dumps(asdict(self)))

    def open(self, recording: Path, span: Span, cores: Cores) -> Source:
        return open_source(recording, span, cores=cores, reading=self.reading)


def open_for_survey(recording: Path, request: Request, cores: Cores) -> Source:
    span = request.span
    if span.start and request.open(recording, span, cores).frame_count == 0:
        raise InputError(f"{recording.name}: no frames from {span.start:g} s on")
    end = None if span.end is None else span.end + CONTEXT_S
    source = request.open(recording, Span(max(0, span.start - CONTEXT_S), end), cores)
    warn_of_assumed_rate(source)
    return source


def survey_clips(
    source: Source, request: Request, copier: Copier, advance: Callable[[int], None]
) -> tuple[Survey, list[range]]:
    """With the positions of each copy to write, of which there is at least one."""
    with contextlib.ExitStack() as stack:
        hits = stack.enter_context(finding_hits(copier.segmenter)) if request.around else None

        def on_frame(frame: Frame) -> None:
            if hits:
                hits.add(frame)
            advance(1)

        survey = copier.survey(_checked_frames(source, request), on_frame)
        spans = [request.span]
        if hits:
            spans = hits.spans(request.around, request.padding, request.span)
    if not spans:
        kinds = " or ".join(request.around)
        raise NothingToKeepError(f"{source.name}: no {kinds} was seen, so there is no copy")
    clips = [clip for clip in map(survey.positions_in, spans) if survey.kept[clip].any()]
    if not clips:
        raise NothingToKeepError(
            f"{source.name}: no part of it is surely inside the body, so there is no copy"
        )
    return survey, clips


def _checked_frames(source: Source, request: Request) -> Frames:
    """A recording may be cut off, but only after the part asked for."""
    end = None
    try:
        with contextlib.closing(source.frames()) as frames:
            for frame in frames:
                if end is None:
                    _refuse_stray_regions(request.treatment.hidden, frame, source.name)
                end = frame.time + frame.duration
                yield frame
    except CutOffError as error:
        if end is None:
            raise
        if request.span.end is None or request.span.end > end:
            hint = f"pass --end {int(10 * end) / 10:g} to share the part before that"
            raise CutOffError(f"{error}; {hint}") from None


def _refuse_stray_regions(hidden: tuple[Box, ...], frame: Frame, name: str) -> None:
    height, width = frame.size
    for box in hidden:
        if box.top >= height or box.left >= width:
            region = f"{box.left},{box.top},{box.size[1]},{box.size[0]}"
            raise InputError(f"{name}: --hide {region} lies outside its {width}x{height} frames")
