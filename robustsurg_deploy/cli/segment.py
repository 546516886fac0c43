from pathlib import Path
from typing import Annotated, cast

import typer
from typer import Option

from robustsurg_deploy.cli.common import (
    BackendName,
    Framing,
    Model,
    Overwrite,
    Threads,
    as_program,
    parse_list,
    parse_rate,
)
from robustsurg_deploy.cli.common import parse_time as seconds
from robustsurg_deploy.support.errors import SettingError


def segment(
    inputs: Annotated[
        list[str] | None,
        typer.Argument(metavar="INPUT...", help="Videos, an image, a folder, a URL or camera:N."),
    ] = None,
    out: Annotated[
        str | None,
        Option("--out", "-o", help="The overlay: a file, a URL, or a folder for several inputs."),
    ] = None,
    masks: Annotated[
        Path | None, Option(help="A folder for one PNG mask a frame, or NAME.mkv for one file.")
    ] = None,
    report: Annotated[Path | None, Option(help="A folder for CSV, JSON and HTML.")] = None,
    title: Annotated[
        str | None, Option(help="The report's title; by default a tag that names nobody.")
    ] = None,
    corrections: Annotated[
        Path | None,
        Option(help="A CSV file of tracks to rename, merge or drop in --report. No model runs."),
    ] = None,
    jsonl: Annotated[Path | None, Option(help="A line of JSON a frame; - prints them.")] = None,
    index: Annotated[
        Path | None, Option(help="A CSV file for an archive's summary with full paths.")
    ] = None,
    model: Model = "lite",
    backend: BackendName = "auto",
    threads: Threads = None,
    demo: Annotated[bool, Option("--demo", help="Run on a synthetic clip.")] = False,
    overwrite: Overwrite = False,
    start: Annotated[str, Option(help="Seconds, or H:MM:SS.")] = "0",
    end: Annotated[str | None, Option(help="Seconds, or H:MM:SS.")] = None,
    fps: Annotated[float | None, Option(help="Take at most this many frames a second.")] = None,
    frame_rate: Annotated[
        str | None, Option(metavar="RATE", help="Frames a second, for frames that carry no times.")
    ] = None,
    stereo: Annotated[
        str,
        Option(
            metavar="MODE",
            help="Two eyes: auto (by its tag), side-by-side, top-bottom, line-by-line or off.",
        ),
    ] = "auto",
    join: Annotated[bool, Option("--join", help="Take the inputs as one recording.")] = False,
    smooth: Annotated[bool, Option(help="Steady the masks over time.")] = True,
    framing: Framing = None,
    views: Annotated[
        bool, Option(help="Paint and measure only the frames that are inside the body.")
    ] = True,
    classes: Annotated[
        str | None, Option(help="What to draw: instruments, anatomy, all, or classes and kinds.")
    ] = None,
    opacity: Annotated[float, Option(help="Of the colours, 0 to 1.")] = 0.35,
    outlines: Annotated[bool, Option(help="Draw each region's edge.")] = True,
    legend: Annotated[bool, Option(help="Draw the legend.")] = True,
    tips: Annotated[bool, Option(help="Mark each instrument's tip.")] = True,
    labels: Annotated[bool, Option(help="Name each instrument at its tip.")] = True,
    trails: Annotated[bool, Option("--trails", help="Draw where each tip just was.")] = False,
    side_by_side: Annotated[bool, Option("--side-by-side", help="Original on the left.")] = False,
    min_confidence: Annotated[float, Option(help="Leave what is less certain unpainted.")] = 0.5,
    blank_unfamiliar: Annotated[
        bool, Option("--blank-unfamiliar", help="Black out unfamiliar frames.")
    ] = False,
    keep_audio: Annotated[bool, Option("--keep-audio", help="It can identify people.")] = False,
    live: Annotated[bool, Option("--live", help="Play a file at its own pace.")] = False,
    timeout: Annotated[float, Option(help="Seconds before a silent feed is lost.")] = 10,
    reconnect: Annotated[float, Option(help="Seconds to keep trying a lost feed.")] = 60,
    ca_file: Annotated[
        Path | None, Option(help="Trust these PEM certificates for TLS, not the system's.")
    ] = None,
    ray: Annotated[str | None, Option(metavar="ADDRESS", help="Use this Ray cluster.")] = None,
) -> None:
    """Outline organs and instruments in recordings or a live feed."""
    from robustsurg_deploy.cli import segment_runs as runs
    from robustsurg_deploy.drawing.overlay import OverlayStyle
    from robustsurg_deploy.jobs.archive import Batch, ModelChoice
    from robustsurg_deploy.jobs.plan import Outputs, Settings
    from robustsurg_deploy.video.phantom import LABEL, PhantomSource
    from robustsurg_deploy.video.reading.feeds import Patience
    from robustsurg_deploy.video.reading.live import at_own_pace
    from robustsurg_deploy.video.reading.options import Reading, Stereo
    from robustsurg_deploy.video.span import Span
    from robustsurg_deploy.video.writing.sender import is_url

    if corrections:
        if report is None or any((inputs, demo, out, masks, jsonl, index, title)):
            raise SettingError("--corrections changes a report that exists; give only --report")
        return runs.run_corrections(corrections, report, overwrite)
    if demo == bool(inputs):
        raise SettingError("give a video to segment, or --demo")
    if demo and (frame_rate or stereo != "auto" or join):
        raise SettingError("--frame-rate, --stereo and --join are for your own recordings")
    if title and not report:
        raise SettingError("--title is for a report; name its folder with --report")
    if join and ray:
        raise SettingError("--join makes one recording, and --ray is for many")
    style = OverlayStyle(
        classes=tuple(parse_list(classes)) or None,
        opacity=opacity,
        outlines=outlines,
        legend=legend,
        side_by_side=side_by_side,
        min_confidence=min_confidence,
        blank_unfamiliar=blank_unfamiliar,
        caption=LABEL if demo else None,
        labels=labels,
        tips=tips,
        trails=trails,
    )
    span = Span(seconds(start), None if end is None else seconds(end), fps)
    url = out if out and is_url(out) else None
    live = live or url is not None  # a receiver takes frames at their own pace
    choice = ModelChoice(model, backend, framing, threads, views)
    overlay = Path(out) if out and not url else None
    outputs = Outputs(overlay, masks, report, overwrite, jsonl, url, index, ca_file, title)
    rate = None if frame_rate is None else parse_rate(frame_rate)
    reading = Reading(rate, cast(Stereo, stereo))  # which checks it
    batch = Batch(choice, outputs, Settings(style, span, smooth, keep_audio, reading))
    if not inputs:
        runs.run_one(at_own_pace(PhantomSource(span)) if live else PhantomSource(span), batch)
    elif join:
        runs.run_joined(inputs, batch, live)
    else:
        runs.run_inputs(inputs, batch, live, Patience(timeout, reconnect), ray)


main = as_program(segment)
