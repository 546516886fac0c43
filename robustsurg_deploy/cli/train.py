from pathlib import Path
from typing import Annotated

import typer

from robustsurg_deploy.cli.common import Overrides, as_program
from robustsurg_deploy.errors import require_extra


def train(
    recipe: Annotated[Path, typer.Argument(help="A YAML recipe; see training/.")],
    data: Annotated[Path, typer.Option(help="The dataset's folder.")],
    out: Annotated[Path, typer.Option(help="The run's folder. A run found there is resumed.")],
    overrides: Overrides = None,
) -> None:
    """Train a model from a recipe."""
    require_extra("train", "Training")
    from robustsurg_deploy.training.recipe import load_recipe

    settings = load_recipe(recipe, overrides or ())
    from robustsurg_deploy.training.train import train as run

    print(run(settings, data, out))


main = as_program(train)
