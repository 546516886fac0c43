from pathlib import Path
from typing import Annotated

import typer

from robustsurg_deploy.cli.common import as_program, parse_list, parse_size
from robustsurg_deploy.support.console import print_status
from robustsurg_deploy.support.errors import InputError, require_extra

MISSED_BUDGET = 3


def bench(
    model: Annotated[
        list[str] | None,
        typer.Option(help="A path, lite, or (untrained) paper or paper-baseline. Repeatable."),
    ] = None,
    backend: Annotated[list[str] | None, typer.Option(help="One, or a list with commas.")] = None,
    precision: Annotated[list[str] | None, typer.Option(help="Any of fp32,fp16,int8.")] = None,
    size: Annotated[list[str] | None, typer.Option(help="Input sizes, HEIGHTxWIDTH.")] = None,
    video: Annotated[str | None, typer.Option(help="Default: the 854x480 phantom.")] = None,
    frames: Annotated[int, typer.Option(min=1, max=1_000_000, help="Timed frames.")] = 200,
    pace: Annotated[float, typer.Option(min=0, help="Rate of the paced pass; 0 skips it.")] = 25,
    budget_ms: Annotated[
        float | None, typer.Option(help="Exit with 3 if a p99 is over this. Shown: 12.")
    ] = None,
    profile: Annotated[bool, typer.Option("--profile", help="Time by operator too.")] = False,
    json: Annotated[Path | None, typer.Option(help="Write every figure here.")] = None,
    plot: Annotated[Path | None, typer.Option(help="Write a latency plot here.")] = None,
) -> None:
    """Measure latency; several models, back ends, precisions or sizes take turns in one run."""
    from robustsurg_deploy.bench.report import label, plot_latency, print_report
    from robustsurg_deploy.bench.run import Options, missed_budget, run_benchmark
    from robustsurg_deploy.bench.timing import BUDGET_MS
    from robustsurg_deploy.support.files import write_json

    if budget_ms is not None and not 0 < budget_ms < 1e9:
        raise InputError(f"--budget-ms must be above 0, not {budget_ms}")
    if plot:
        require_extra("plots", "--plot")
    options = Options(
        models=model or ["lite"],
        backends=parse_list(backend) or ["auto"],
        precisions=parse_list(precision),
        sizes=[parse_size(text) for text in parse_list(size)],
        video=video,
        frames=frames,
        pace=pace or None,
        budget_ms=budget_ms or BUDGET_MS,
        profile=profile,
    )
    report = run_benchmark(options)
    print_report(report)
    if json:
        write_json(json, report)
    if plot:
        plot_latency(report, plot)
    missed = missed_budget(report)
    if budget_ms and missed:
        print_status(f"Over the {budget_ms:g} ms budget at p99: {', '.join(map(label, missed))}")
        raise typer.Exit(MISSED_BUDGET)


main = as_program(bench)
