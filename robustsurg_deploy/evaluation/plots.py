"""Pictures of an evaluation."""

import re
from collections.abc import Sequence
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from robustsurg_deploy.description.vocabulary import colours_for
from robustsurg_deploy.evaluation import metrics
from robustsurg_deploy.evaluation.comparison import Evaluation
from robustsurg_deploy.evaluation.corruptions import STRENGTHS
from robustsurg_deploy.evaluation.scoring import alignment_for
from robustsurg_deploy.support.arrays import IGNORE

WORST_FRAMES = 5
PLAIN_TEXT = {"text.parse_math": False}  # or a name with two dollar signs is typeset


def numbered_name(number: int, path: str) -> str:
    words = re.sub(r"\W+", "_", "_".join(Path(path).with_suffix("").parts[-2:])).strip("_")
    return f"{number + 1}_{words}"


def write_plots(groups: Sequence[Sequence[Evaluation]], folder: Path) -> None:
    """A folder for each dataset."""
    with matplotlib.rc_context(PLAIN_TEXT):  # type: ignore[arg-type]
        for number, group in enumerate(groups):
            out = folder / numbered_name(number, str(group[0].dataset.root.resolve()))
            out.mkdir(parents=True, exist_ok=True)
            box_plots(group).savefig(out / "box_plots.png")
            if "sweep" in group[0].summary:
                sweep_curves(group).savefig(out / "sweep.png")
            for index, evaluation in enumerate(group):
                name = numbered_name(index, evaluation.summary["model"])
                confusion_matrix(evaluation).savefig(out / f"confusion_{name}.png")
                worst_frames(evaluation).savefig(out / f"worst_{name}.jpg")


def box_plots(group: Sequence[Evaluation]) -> Figure:
    names = list(dict.fromkeys(name for each in group for name in _present(each)))
    figure = Figure(figsize=(9, 1.5 + 0.3 * len(names) * len(group)), layout="constrained")
    axes = figure.subplots()
    width = 0.8 / len(group)
    for index, each in enumerate(group):
        iou = metrics.class_metrics(each.scores.confusions)["iou"]
        present = _present(each)
        is_there = each.scores.confusions.sum(axis=2) > 0
        axes.boxplot(
            [iou[is_there[:, column], column] for column in present.values()],
            positions=[names.index(name) - 0.4 + (index + 0.5) * width for name in present],
            widths=0.8 * width,
            orientation="horizontal",
            patch_artist=True,
            boxprops={"facecolor": f"C{index}"},
            medianprops={"color": "black"},
            label=each.summary["model"],
        )
    axes.set_yticks(range(len(names)), names)
    axes.set(xlabel="IoU in each frame that has the class, %", xlim=(-2, 102))
    axes.invert_yaxis()
    figure.legend(loc="outside upper center")
    return figure


def _present(evaluation: Evaluation) -> dict[str, int]:
    classes = evaluation.summary["classes"].items()
    return {name: column for column, (name, values) in enumerate(classes) if values["pixels"]}


def confusion_matrix(evaluation: Evaluation) -> Figure:
    present = _present(evaluation)
    names = [*evaluation.scores.names, "(another class)"]
    counts = evaluation.scores.confusions.sum(axis=0)[list(present.values())]
    shares = 100 * counts / counts.sum(axis=1, keepdims=True)
    figure = Figure(figsize=(3 + 0.5 * len(names), 2.5 + 0.5 * len(present)), layout="constrained")
    axes = figure.subplots()
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=100)
    for row, column in np.argwhere(shares >= 0.5):
        colour = "white" if shares[row, column] > 50 else "black"
        axes.text(column, row, f"{shares[row, column]:.0f}", ha="center", va="center", c=colour)
    axes.set_xticks(range(len(names)), names, rotation=45, ha="right")
    axes.set_yticks(range(len(present)), list(present))
    axes.set(xlabel="predicted, % of each row", ylabel="truth")
    return figure


def worst_frames(evaluation: Evaluation) -> Figure:
    scores = evaluation.scores
    dataset = evaluation.dataset
    alignment = alignment_for(evaluation.segmenter, dataset)
    palette = np.full((IGNORE + 1, 3), 128, np.uint8)
    palette[: len(scores.names)] = colours_for(scores.names)
    ious = metrics.mean_iou(scores.confusions)
    worst = np.argsort(ious)[:WORST_FRAMES]
    figure = Figure(figsize=(12, 2.6 * len(worst)), layout="constrained")
    for row, index in zip(figure.subplots(len(worst), 3, squeeze=False), worst, strict=True):
        sample = scores.samples[index]
        image, mask = dataset.read(sample)
        predicted = alignment.from_model[evaluation.segmenter(image).mask]
        panels = {
            f"{sample.video}: {sample.image.name}": image,
            "truth": palette[alignment.from_truth[mask]],
            f"predicted: mIoU {ious[index]:.1f}": palette[predicted],
        }
        for axes, (title, picture) in zip(row, panels.items(), strict=True):
            axes.imshow(picture)
            axes.set(title=title, xticks=[], yticks=[])
    return figure


def sweep_curves(group: Sequence[Evaluation]) -> Figure:
    kinds = list(group[0].summary["sweep"])
    figure = Figure(figsize=(13, 3.4), layout="constrained")
    for axes, kind in zip(figure.subplots(1, len(kinds), sharey=True), kinds, strict=True):
        for each in group:
            axes.plot(
                [0, *STRENGTHS], each.summary["sweep"][kind], "o-", label=each.summary["model"]
            )
        axes.set(title=kind.replace("_", " "), xlabel="strength")
    figure.axes[0].set_ylabel("mIoU, %")
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside upper center")
    return figure
