import json
from pathlib import Path
from typing import Annotated

import typer

from robustsurg_deploy.cli.common import Overrides, as_program
from robustsurg_deploy.support.console import print_result
from robustsurg_deploy.support.errors import InputError, require_extra


def train(
    recipe: Annotated[Path, typer.Argument(help="finetune, or a YAML recipe.")],
    data: Annotated[Path, typer.Option(help="The dataset's folder or ZIP file.")],
    out: Annotated[
        Path | None, typer.Option(help="The run's folder; a run there is resumed.")
    ] = None,
    overrides: Overrides = None,
    check: Annotated[bool, typer.Option("--check", help="Only check the data.")] = False,
    model: Annotated[
        str | None, typer.Option(help="The checkpoint to start from. finetune: lite.")
    ] = None,
) -> None:
    """Train a model from a recipe, or fine-tune one on your own labels."""
    require_extra("train", "Training")
    if out is None and not check:
        raise InputError("give --out, a folder for the run")
    from robustsurg_deploy.training.recipe import load_recipe

    changes = [*([f"start_from={json.dumps(model)}"] if model else []), *(overrides or ())]
    settings = None if str(recipe) == "finetune" else load_recipe(recipe, changes)
    from robustsurg_deploy.training.finetuning.run import finetune, finetuning_recipe
    from robustsurg_deploy.training.train import check_data
    from robustsurg_deploy.training.train import train as run

    if check or out is None:
        check_data(settings or finetuning_recipe(changes), data)
    else:
        print_result(
            run(settings, data, out)
            if settings
            else finetune(finetuning_recipe(changes), data, out)
        )


main = as_program(train)
