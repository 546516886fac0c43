import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

from typer import Argument, Option

from robustsurg_deploy.cli.common import (
    BackendName,
    Model,
    Overwrite,
    Threads,
    as_program,
    parse_list,
    parse_rate,
    parse_time,
)
from robustsurg_deploy.support.errors import SettingError

if TYPE_CHECKING:
    from robustsurg_deploy.scope.geometry import Box

PADDING_S = 3


def share(
    inputs: Annotated[list[str], Argument(metavar="INPUT...", help="Recordings, or folders.")],
    out: Annotated[
        Path, Option("--out", "-o", help="A video file, or a folder for copies with random names.")
    ],
    private: Annotated[
        Path | None,
        Option(help="A folder for the key and the review sheets. Default: OUT-private."),
    ] = None,
    overlay: Annotated[bool, Option("--overlay", help="Paint what the model finds.")] = False,
    keep_time: Annotated[
        bool, Option("--keep-time", help="Black out what is outside the body; cut nothing.")
    ] = False,
    hide: Annotated[
        list[str] | None,
        Option(metavar="X,Y,W,H", help="Black out this region too, in pixels. Repeatable."),
    ] = None,
    start: Annotated[str, Option(help="Seconds, or H:MM:SS.")] = "0",
    end: Annotated[str | None, Option(help="Seconds, or H:MM:SS.")] = None,
    around: Annotated[
        list[str] | None,
        Option(metavar="KIND", help="Cut a clip for each time that such an instrument is in view."),
    ] = None,
    padding: Annotated[
        str | None, Option(help=f"Seconds before and after each of those. Default: {PADDING_S}.")
    ] = None,
    frame_rate: Annotated[
        str | None, Option(metavar="RATE", help="Frames a second, for frames that carry no times.")
    ] = None,
    stereo: Annotated[
        str, Option(metavar="MODE", help="How the picture holds two eyes, as for segment.")
    ] = "auto",
    model: Model = "lite",
    backend: BackendName = "auto",
    threads: Threads = None,
    overwrite: Overwrite = False,
) -> None:
    """Copy recordings without the room, text, sound or names, for a person to check and pass on."""
    from robustsurg_deploy.cli.share_runs import share_inputs
    from robustsurg_deploy.jobs.archive import ModelChoice
    from robustsurg_deploy.jobs.sharing.folders import Folders
    from robustsurg_deploy.jobs.sharing.request import Request
    from robustsurg_deploy.sharing.video.copying import Treatment
    from robustsurg_deploy.video.reading.options import Reading, Stereo
    from robustsurg_deploy.video.span import Span

    kinds = {re.sub(r"[\s-]+", "_", kind.lower()) for kind in parse_list(around)}
    if padding is not None and not kinds:
        raise SettingError("--padding goes with --around")
    if around is not None and not kinds:
        raise SettingError("--around needs a kind of instrument, such as clipper")
    request = Request(
        Treatment(keep_time, tuple(map(_parse_region, hide or ())), overlay),
        Span(parse_time(start), None if end is None else parse_time(end)),
        tuple(sorted(kinds)),
        PADDING_S if padding is None else parse_time(padding),
        Reading(None if frame_rate is None else parse_rate(frame_rate), cast(Stereo, stereo)),
    )
    choice = ModelChoice(model, backend, threads=threads)
    share_inputs(inputs, Folders(out, private), request, choice, overwrite)


def _parse_region(text: str) -> "Box":
    from robustsurg_deploy.scope.geometry import Box

    match = re.fullmatch(",".join([r"\s*(\d{1,6})\s*"] * 4), text)
    x, y, width, height = map(int, match.groups()) if match else (0, 0, 0, 0)
    if not (width and height):
        raise SettingError(f"--hide {text}: expected X,Y,W,H in whole pixels, such as 20,10,300,40")
    return Box(y, x, y + height, x + width)


main = as_program(share)
