import math
from pathlib import Path
from typing import Annotated

from typer import Option

from robustsurg_deploy.cli.common import BackendName, Classes, Framing, as_program, parse_list
from robustsurg_deploy.support.errors import require_extra
from robustsurg_deploy.weights import is_checkpoint

RESULTS_VERSION = 1
PICTURED_FRAMES = 4


def evaluate(
    data: Annotated[list[Path], Option(help="A dataset's folder or ZIP file. Repeatable.")],
    model: Annotated[
        list[str] | None, Option(help="A path or lite. Repeat it to compare with the first.")
    ] = None,
    split: Annotated[str | None, Option(help="train, val, test or all.")] = None,
    videos: Annotated[str | None, Option(help="Only these, as in 17,52.")] = None,
    classes: Classes = None,
    backend: BackendName = "auto",
    framing: Framing = None,
    sweep: Annotated[bool, Option("--sweep", help="Also score spoilt frames.")] = False,
    json: Annotated[Path | None, Option(help="Write the scores here.")] = None,
    report: Annotated[Path | None, Option(help="A folder for plots and pictures.")] = None,
) -> None:
    """Score models' masks, or their instruments' tips and names, against datasets' labels."""
    from robustsurg_deploy.data.datasets import open_dataset
    from robustsurg_deploy.data.layouts.yolo import BoxDataset
    from robustsurg_deploy.evaluation.comparison import evaluate_all, evaluate_boxes
    from robustsurg_deploy.evaluation.selection import select_frames
    from robustsurg_deploy.evaluation.tables import (
        print_box_summary,
        print_comparison,
        print_summary,
    )
    from robustsurg_deploy.runtime.segmenter import Segmenter
    from robustsurg_deploy.support.files import write_json
    from robustsurg_deploy.support.pictures import read_image

    if report or len(model or ()) > 1:
        require_extra("plots", "Comparing models or drawing a report")
    opened = [open_dataset(folder, classes) for folder in data]
    models = {name: Segmenter(name, backend, framing) for name in model or ["lite"]}
    chosen = [
        select_frames(each, models, split, parse_list(videos), len(data) > 1) for each in opened
    ]
    datasets = [each for each in chosen if not isinstance(each, BoxDataset)]
    groups = evaluate_all(models, datasets, sweep)
    summaries = [evaluation.summary for group in groups for evaluation in group]
    for summary in summaries:
        print_summary(summary)
    if summaries:
        print_comparison(summaries)
    for summary in evaluate_boxes(
        models, [each for each in chosen if isinstance(each, BoxDataset)]
    ):
        print_box_summary(summary)
        summaries.append(summary)
    content = summaries[0] if len(summaries) == 1 else {"results": summaries}
    scores = {"format_version": RESULTS_VERSION} | content
    if json:
        write_json(json, scores)
    if report:
        write_json(report / "scores.json", scores)
    if report and groups:
        from robustsurg_deploy.evaluation.plots import write_plots

        write_plots(groups, report)
        paths = [segmenter.model_path for segmenter in models.values()]
        if any(map(is_checkpoint, paths)):
            require_extra("train", "Picturing features")
            from robustsurg_deploy.training.segmentation.pictures import write_feature_pictures

            step = math.ceil(len(datasets[0].samples) / PICTURED_FRAMES)
            samples = datasets[0].samples[::step]
            write_feature_pictures(paths, [read_image(s.image) for s in samples], report)


main = as_program(evaluate)
