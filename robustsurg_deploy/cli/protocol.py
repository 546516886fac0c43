from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from robustsurg_deploy.cli.common import Overrides, as_program, parse_list
from robustsurg_deploy.support.errors import require_extra


def protocol(
    recipes: Annotated[list[Path], Argument(help="Classification recipes; see training/condisr.")],
    data: Annotated[Path, Option(help="Camelyon17-WILDS, or a folder for each centre.")],
    out: Annotated[Path, Option(help="A folder for all the runs; they resume.")],
    seeds: Annotated[int, Option(min=1, max=100)] = 3,
    sources: Annotated[str | None, Option(help="Centres to train on. Default: each.")] = None,
    overrides: Overrides = None,
) -> None:
    """Train classifiers on one centre at a time, and test them on all the others."""
    require_extra("train", "Training")
    from robustsurg_deploy.training.recipe import load_recipe

    settings = [load_recipe(path, overrides or ()) for path in recipes]
    from robustsurg_deploy.training.protocol import print_protocol, run_protocol

    print_protocol(
        run_protocol(settings, data, out, seeds, list(dict.fromkeys(parse_list(sources))))
    )


main = as_program(protocol)
