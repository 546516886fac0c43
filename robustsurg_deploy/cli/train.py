import json
from pathlib import Path
from typing import Annotated

import typer

from robustsurg_deploy.cli.common import Overrides, as_program
from robustsurg_deploy.description.vocabulary import Role
from robustsurg_deploy.support.console import print_result
from robustsurg_deploy.support.errors import InputError, require_extra


def train(
    recipe: Annotated[Path, typer.Argument(help="finetune, or a YAML recipe.")],
    data: Annotated[Path | None, typer.Option(help="The dataset's folder or ZIP file.")] = None,
    out: Annotated[
        Path | None, typer.Option(help="The run's folder; a run there is resumed.")
    ] = None,
    overrides: Overrides = None,
    check: Annotated[bool, typer.Option("--check", help="Only check the data.")] = False,
    model: Annotated[
        str | None, typer.Option(help="The checkpoint to start from. finetune: lite.")
    ] = None,
    footage: Annotated[
        Path | None,
        typer.Option(help="finetune: unlabelled videos or frames, for the teacher to label."),
    ] = None,
    footage_frames: Annotated[
        int, typer.Option(min=1, help="finetune: how many frames of the footage to label.")
    ] = 500,
    teacher: Annotated[
        str | None,
        typer.Option(help="finetune: a checkpoint to tune too. With --footage: large."),
    ] = None,
    instrument: Annotated[
        list[str] | None,
        typer.Option(help="finetune: a class that is a kind of instrument. Repeatable."),
    ] = None,
    anatomy: Annotated[
        list[str] | None, typer.Option(help="finetune: a class that is anatomy. Repeatable.")
    ] = None,
) -> None:
    """Train a model from a recipe, or fine-tune one on your own labels or footage."""
    require_extra("train", "Training")
    is_finetuning = str(recipe) == "finetune"
    if not is_finetuning and (footage or teacher or instrument or anatomy):
        raise InputError("--footage, --teacher, --instrument and --anatomy are for finetune")
    if data is None and (check or not footage):
        raise InputError("give --data, the labelled frames")
    if out is None and not check:
        raise InputError("give --out, a folder for the run")
    from robustsurg_deploy.training.recipe import load_recipe

    start = [f"start_from={json.dumps(model)}"] if model else []
    settings = None if is_finetuning else load_recipe(recipe, [*start, *(overrides or ())])
    from robustsurg_deploy.training.finetuning.run import Request, check_corrections, finetune
    from robustsurg_deploy.training.train import check_data
    from robustsurg_deploy.training.train import train as run

    roles: dict[str, Role] = dict.fromkeys(anatomy or (), "anatomy")
    roles.update(dict.fromkeys(instrument or (), "instrument"))
    request = Request(
        out=out or Path(),
        data=data,
        footage=footage,
        footage_frames=footage_frames,
        model=model,
        teacher=teacher,
        roles=roles,
        overrides=overrides or (),
    )
    if check and settings and data:
        check_data(settings, data)
    elif check:
        check_corrections(request)
    elif settings and data:
        print_result(run(settings, data, request.out))
    else:
        print_result(finetune(request))


main = as_program(train)
