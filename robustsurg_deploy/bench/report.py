"""Show a benchmark as tables and as a plot."""

from pathlib import Path

from robustsurg_deploy.bench.run import Report
from robustsurg_deploy.support.console import print_result, print_table

COLUMNS = ("p50", "p95", "p99", "max")
ANSWER = {"segmentation": "mask", "classification": "label"}
PROFILE_ROWS = 15


def label(result: Report) -> str:
    backend = result["backend"]
    height, width = result["input_size"]
    precision = backend["precision"]
    if result["file_precision"] not in (precision, "fp32"):
        precision = f"{result['file_precision']} file in {precision}"
    return f"{Path(result['model']).name} {height}x{width} {backend['name']} {precision}"


def print_report(report: Report) -> None:
    height, width = report["frame_size"]
    budget = f"over {report['budget_ms']:g} ms, %"
    print_result(
        f"{report['frames']} frames of {width}x{height} ({report['source']}); {report['cpu']}\n"
    )
    for result in report["results"]:
        backend = result["backend"]
        timings = result["stages"] | {
            f"frame to {ANSWER[result['task']]}": result["frame_to_mask"],
            f"  paced at {report['pace'] or 0:g} fps": result["paced"],
            "frame age, live": result.get("frame_age"),
        }
        title = f"{label(result)}: {backend['name']} {backend['version']} on {backend['device']}"
        untrained = "" if result["trained"] else " (no trained weights: timing only)"
        print_table(title + untrained, ["ms", *COLUMNS, budget], _timing_rows(timings))
        if profile := result.get("profile"):
            slowest = sorted(profile.items(), key=lambda item: -item[1])[:PROFILE_ROWS]
            print_table("Profile", ["operator", "ms"], [(n[:70], f"{ms:.3f}") for n, ms in slowest])
    if report["video_stages"]:
        rows = [row[:-1] for row in _timing_rows(report["video_stages"])]
        print_table("Video stages, which overlap with the model's", ["ms", *COLUMNS], rows)
    header = ["", "p50 ms", "p99 ms", "agrees with FP32, %", "start-up s", "peak MB", "M params"]
    print_table("Summary", [*header, "GMAC"], map(_summary_row, report["results"]))


def _timing_rows(timings: dict[str, Report | None]) -> list[list[object]]:
    return [
        [name, *(f"{times[key]:.2f}" for key in COLUMNS), times.get("over_budget_percent", "")]
        for name, times in timings.items()
        if times
    ]


def _summary_row(result: Report) -> list[object]:
    times = result["frame_to_mask"]
    costs = result["start_up_s"], result["peak_memory_mb"], result["parameters"] / 1e6
    shown = f"{times['p50']:.2f}", f"{times['p99']:.2f}"
    return [label(result), *shown, result["agreement"], *costs, f"{result['gmac']:.2f}"]


def plot_latency(report: Report, path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 4.5), layout="constrained")
    axes = figure.subplots()
    for result in report["results"]:
        axes.ecdf(result["samples_ms"], label=label(result).replace("$", r"\$"))
    axes.axvline(report["budget_ms"], color="grey", linestyle="--", label="budget")
    axes.set(xscale="log", xlabel="frame to mask, ms", ylabel="share of frames at or under")
    axes.legend()
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path)
