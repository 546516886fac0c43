from pathlib import Path
from typing import Annotated

import typer

from robustsurg_deploy.cli.common import BackendName, Classes, Model, as_program, parse_list


def evaluate(
    data: Annotated[Path, typer.Option(help="A dataset's folder.")],
    model: Model = "lite",
    split: Annotated[str | None, typer.Option(help="train, val or test. Default: all.")] = None,
    videos: Annotated[str | None, typer.Option(help="Only these, as in 17,52.")] = None,
    classes: Classes = None,
    backend: BackendName = "auto",
    json: Annotated[Path | None, typer.Option(help="Write the scores here.")] = None,
) -> None:
    """Score a model's full-size masks against a dataset's labels."""
    from robustsurg_deploy.evaluation.datasets import open_dataset
    from robustsurg_deploy.evaluation.scoring import score, summarise
    from robustsurg_deploy.evaluation.tables import print_summary
    from robustsurg_deploy.files import write_json
    from robustsurg_deploy.runtime.segmenter import Segmenter

    dataset = open_dataset(data, classes).subset(split, parse_list(videos))
    segmenter = Segmenter(model, backend)
    summary = {"model": model, "data": str(data), "backend": str(segmenter.backend)}
    summary |= summarise(score(segmenter, dataset))
    print_summary(summary)
    if json:
        write_json(json, summary)


main = as_program(evaluate)
