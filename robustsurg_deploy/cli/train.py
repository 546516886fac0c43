from pathlib import Path
from typing import Annotated

import typer

from robustsurg_deploy.cli.common import Overrides, as_program
from robustsurg_deploy.errors import InputError, require_extra


def train(
    recipe: Annotated[Path, typer.Argument(help="A YAML recipe; see training/.")],
    data: Annotated[Path, typer.Option(help="The dataset's folder.")],
    out: Annotated[
        Path | None, typer.Option(help="The run's folder; a run there is resumed.")
    ] = None,
    overrides: Overrides = None,
    check: Annotated[bool, typer.Option("--check", help="Only check the data.")] = False,
) -> None:
    """Train a model from a recipe."""
    require_extra("train", "Training")
    from robustsurg_deploy.training.recipe import load_recipe

    settings = load_recipe(recipe, overrides or ())
    from robustsurg_deploy.training.train import check_data
    from robustsurg_deploy.training.train import train as run

    if check:
        check_data(settings, data)
    elif out is None:
        raise InputError("give --out, a folder for the run")
    else:
        print(run(settings, data, out))


main = as_program(train)
