"""What the commands share: how they fail, and their common options."""

import functools
import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from robustsurg_deploy.description.architecture import MAX_INPUT_SIDE
from robustsurg_deploy.support.arrays import Size
from robustsurg_deploy.support.console import (
    escape_what_cannot_be_encoded,
    print_status,
    show_warnings,
)
from robustsurg_deploy.support.errors import InputError, RobustSurgError, SettingError, one_line
from robustsurg_deploy.support.scratch import clear_temporary_folder
from robustsurg_deploy.support.signals import INTERRUPTED_STATUS, interrupt_on_signals

Model = Annotated[str, typer.Option(help="A model file, a checkpoint, or a bundled model's name.")]
BackendName = Annotated[
    str,
    typer.Option(
        help="auto, openvino, onnxruntime, cuda, tensorrt, tensorrt-rtx, torch or torch-cuda."
    ),
]
Framing = Annotated[
    bool | None, typer.Option(help="Crop away black borders. Default: as the model was trained.")
]
Threads = Annotated[int | None, typer.Option(help="Use at most this many cores. Default: all.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace earlier outputs.")]
Classes = Annotated[
    str | None, typer.Option(help="The data's class file, or a built-in one's name.")
]
AllowedHosts = Annotated[
    list[str] | None,
    typer.Option(
        envvar="ROBUSTSURG_ALLOW_HOST",
        metavar="NAME",
        help="A name that clients use for this server, such as a proxy's. Repeatable.",
    ),
]
Overrides = Annotated[
    list[str] | None,
    typer.Option("--set", help="Change a recipe setting, as in schedule.epochs=3. Repeatable."),
]


def new_app() -> typer.Typer:
    return typer.Typer(
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )


def guarded(command: Callable[..., None]) -> Callable[..., None]:
    """Errors that the user can act on become one line; SIGTERM stops as cleanly as Ctrl-C."""

    @functools.wraps(command)
    def run(**options: Any) -> None:
        try:
            interrupt_on_signals()
            escape_what_cannot_be_encoded()
            show_warnings()
            clear_temporary_folder()
            command(**options)
        except (RobustSurgError, OSError) as error:
            print_status(f"error: {one_line(error)}")
            raise typer.Exit(2 if isinstance(error, SettingError) else 1) from None
        except KeyboardInterrupt:
            print_status("Interrupted")
            raise typer.Exit(INTERRUPTED_STATUS) from None

    return run


def as_program(command: Callable[..., None]) -> typer.Typer:
    app = new_app()
    app.command()(guarded(command))
    return app


def refuse_existing(path: Path | None, overwrite: bool) -> None:
    if path and path.exists() and not overwrite:
        raise InputError(f"{path}: already exists; pass --overwrite to replace it")


def parse_size(text: str) -> Size:
    match = re.fullmatch(r"\s*(\d{1,9})\s*[xX\u00d7]\s*(\d{1,9})\s*", text)
    if not match or not all(32 <= int(side) <= MAX_INPUT_SIDE for side in match.groups()):
        raise SettingError(
            f"--size {text}: expected HEIGHTxWIDTH, each from 32 to {MAX_INPUT_SIDE}"
        )
    return int(match[1]), int(match[2])


def parse_time(text: str) -> float:
    """Seconds from "90", "1:30" or "0:01:30.5"."""
    if not re.fullmatch(r"(\d+:){0,2}(\d+\.?\d*|\.\d+)", text.strip()):
        raise SettingError(f"'{text}' is not a time; give seconds, or H:MM:SS")
    return sum(float(part) * 60**power for power, part in enumerate(reversed(text.split(":"))))


def parse_rate(text: str) -> float:
    """Frames a second from "25", "0.2" or "30000/1001"."""
    if not re.fullmatch(r"\d*\.?\d+|\d{1,9}/[1-9]\d{0,8}", text.strip()):
        raise SettingError(f"'{text}' is not a frame rate; give one such as 25, 0.2 or 30000/1001")
    frames, _, seconds = text.partition("/")
    return float(frames) / float(seconds or 1)


def parse_list(given: str | list[str] | None) -> list[str]:
    """The items of an option that takes commas, and may be repeated."""
    text = ",".join(given) if isinstance(given, list) else given or ""
    return [item.strip() for item in text.split(",") if item.strip()]
