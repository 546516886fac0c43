"""Print summaries as tables."""

from robustsurg_deploy.console import print_table
from robustsurg_deploy.evaluation.scoring import Summary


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
