"""Print summaries as tables."""

from robustsurg_deploy.evaluation.scoring import Summary
from robustsurg_deploy.support.console import print_result, print_table


def print_summary(summary: Summary) -> None:
    keys = list(summary["mean"])
    rows = [
        [name, *(values[key] for key in keys)]
        for name, values in summary["classes"].items()
        if values["pixels"]
    ]
    title = f"{summary['model']} on {summary['data']}: {summary['frames']} frames"
    print_table(title, ["class", *keys], [*rows, ["mean", *summary["mean"].values()]])
    totals = [
        [f"mIoU, pooled over the {len(rows)} classes present", summary["miou"]],
        ["pixel accuracy", summary["pixel_accuracy"]],
    ]
    if merged := summary.get("merged"):
        present = sum(values["pixels"] > 0 for values in merged["classes"].values())
        totals.append([f"mIoU, pooled over the {present} merged classes present", merged["miou"]])
        totals.append(["mIoU, EndoViT's protocol", summary["endovit"]["miou"]])
    print_table(f"Run with {summary['backend']}", ["measure", "%"], totals)
    if left_out := summary["left_out"]:
        print_result(f"Not scored, since the model has no such class: {', '.join(left_out)}\n")


def print_box_summary(summary: Summary) -> None:
    rows = [[kind, *values.values()] for kind, values in summary["kinds"].items()]
    title = f"{summary['model']} on {summary['data']}: {summary['frames']} frames"
    print_table(title, ["kind", "boxes", "found, %", "of those, named right, %"], rows)
    totals = [
        ["tip F1", summary["tip_f1"]],
        ["named right, mean over kinds other than bags", summary["named_right"]],
        ["frames with the right number of instruments", summary["right_count"]],
    ]
    print_table(f"Run with {summary['backend']}", ["measure", "%"], totals)


def _interval(bounds: list[float] | None) -> str | None:
    return f"{bounds[0]:.1f} to {bounds[1]:.1f}" if bounds else None


def _spread(summary: Summary) -> str:
    """The interval, or each video's value where there are too few for one."""
    videos = (f"{name} {miou:.1f}" for name, miou in summary["videos"].items() if miou is not None)
    return _interval(summary["interval"]) or ", ".join(videos)


def _difference_row(summary: Summary) -> list[object]:
    against = summary["against"]
    difference = against.get("difference", against.get("note"))
    row = [summary["data"], summary["model"], difference, _interval(against.get("interval"))]
    for test in "video_t_test_p", "video_wilcoxon_p", "image_t_test_p":
        p_value = against.get(test)
        row.append(None if p_value is None else f"{p_value:.2g}")
    return row


def print_comparison(summaries: list[Summary]) -> None:
    rows = [[s["data"], s["model"], s["miou"], s["mean"]["nsd"], _spread(s)] for s in summaries]
    print_table("Overview", ["data", "model", "mIoU", "NSD", "95% interval, or by video"], rows)
    rows = [_difference_row(summary) for summary in summaries if summary.get("against")]
    if rows:
        header = ["data", "model", "mIoU gain", "95% interval", "p, t by video", "p, Wilcoxon"]
        title = f"Against {summaries[0]['model']} (the test by image overstates certainty)"
        print_table(title, [*header, "p, t by image"], rows)
    for summary in summaries:
        if sweep := summary.get("sweep"):
            rows = [[kind, *values] for kind, values in sweep.items()]
            title = f"mIoU of {summary['model']} on {summary['data']} by strength"
            print_table(title, ["change", "none", "mild", "medium", "strong"], rows)
