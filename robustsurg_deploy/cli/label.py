from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from robustsurg_deploy.cli.common import BackendName, Model, Threads, as_program
from robustsurg_deploy.support.console import print_status, print_table

MAX_FRAMES = 2000


def label(
    inputs: Annotated[list[str], Argument(metavar="VIDEO...", help="Recordings, or folders.")],
    out: Annotated[Path, Option("--out", "-o", help="A new folder.")],
    frames: Annotated[int, Option(min=1, max=MAX_FRAMES, help="How many to pick.")] = 40,
    layout: Annotated[
        Literal["coco", "cvat", "yolo"],
        Option("--format", help="What your labelling tool imports."),
    ] = "coco",
    model: Model = "lite",
    backend: BackendName = "auto",
    threads: Threads = None,
) -> None:
    """Pick the frames most worth labelling, with the model's outlines as a start."""
    from robustsurg_deploy.labelling.run import prepare_for_labelling
    from robustsurg_deploy.runtime.segmenter import Segmenter

    segmenter = Segmenter(model, backend, threads=threads)
    rows = prepare_for_labelling(inputs, frames, layout, out, segmenter)
    print_table(
        "Keep this table; the folder names no recording", ["recording", "tag", "frames"], rows
    )
    print_status(f"Wrote {sum(row[2] for row in rows)} model-labelled frames to {out}")


main = as_program(label)
