"""Pictures of what DIFE does inside a network."""

from collections.abc import Mapping
from pathlib import Path

import matplotlib
import torch
from matplotlib.figure import Figure
from torch import Tensor

from robustsurg_deploy.backends.trial_frames import as_input
from robustsurg_deploy.evaluation.plots import PLAIN_TEXT, numbered_name
from robustsurg_deploy.models.checkpoint import load_segmenter
from robustsurg_deploy.models.dife import Trace
from robustsurg_deploy.models.encoder import Encoder
from robustsurg_deploy.support.arrays import Image
from robustsurg_deploy.training.segmentation.whitening import BEFORE_WHITENING, covariance
from robustsurg_deploy.weights import is_checkpoint

PLACES = ("stem", "layer1", "layer2")


@torch.no_grad()
def write_feature_pictures(checkpoints: list[Path], frames: list[Image], folder: Path) -> None:
    """A checkpoint still in its run's folder is shown beside its state before whitening.

    Model files in the list are skipped but counted, so numbers match the report's other pictures.
    """
    numbers = {
        path: number
        for number, checkpoint in enumerate(checkpoints)
        for path in (checkpoint.with_name(BEFORE_WHITENING), checkpoint)
        if is_checkpoint(checkpoint) and path.exists()
    }
    correlations: dict[str, dict[str, Tensor]] = {}
    folder.mkdir(parents=True, exist_ok=True)
    with matplotlib.rc_context(PLAIN_TEXT):  # type: ignore[arg-type]
        for path, number in numbers.items():
            network, description = load_segmenter(path)
            if not isinstance(network.encoder, Encoder):
                continue
            pictures = torch.stack([torch.tensor(as_input(frame, description)) for frame in frames])
            features = (pictures.permute(0, 3, 1, 2) / 255 - network.mean) / network.std
            name, traces = numbered_name(number, str(path)), {}
            correlations[name] = {}
            for place, stage in network.encoder.stages.items():
                features, trace = stage(features)
                if place in PLACES:
                    whitened = trace.output if trace else features
                    correlations[name][place] = covariance(whitened).abs().mean(dim=0)
                if trace and trace.discarded is not None:
                    traces[place] = trace
            if traces and path in checkpoints:
                _snr_figure(pictures[0], traces).savefig(folder / f"snr_{name}.png")
        if correlations:
            _covariance_figure(correlations).savefig(folder / "covariances.png")


def _covariance_figure(correlations: Mapping[str, Mapping[str, Tensor]]) -> Figure:
    figure = Figure(figsize=(11, 3.6 * len(correlations)), layout="constrained")
    grid = figure.subplots(len(correlations), len(PLACES), squeeze=False)
    for row, (name, places) in zip(grid, correlations.items(), strict=True):
        row[0].set_ylabel(name)
        for axes, (place, matrix) in zip(row, places.items(), strict=True):
            off_diagonal = (matrix.sum() - matrix.trace()) / (matrix.numel() - len(matrix))
            image = axes.imshow(matrix.numpy(), vmin=0, vmax=1, cmap="magma")
            axes.set(
                title=f"{place}: mean {off_diagonal:.3f} off the diagonal", xticks=[], yticks=[]
            )
    figure.colorbar(image, ax=grid, label="absolute covariance of standardised channels")
    return figure


def _snr_figure(picture: Tensor, traces: Mapping[str, Trace]) -> Figure:
    figure = Figure(figsize=(13, 2.7 * len(traces)), layout="constrained")
    grid = figure.subplots(len(traces), 4, squeeze=False)
    for row, (place, trace) in zip(grid, traces.items(), strict=True):
        assert trace.normalised is not None and trace.discarded is not None
        parts = {
            "normalised, |N|": trace.normalised,
            "kept, |a R|": trace.output - trace.normalised,
            "discarded, |(1 - a) R|": trace.discarded - trace.normalised,
        }
        row[0].imshow(picture.numpy())
        row[0].set(ylabel=place, xticks=[], yticks=[])
        for axes, (title, part) in zip(row[1:], parts.items(), strict=True):
            figure.colorbar(axes.imshow(part[0].abs().mean(dim=0).numpy()), shrink=0.8)
            axes.set(title=title, xticks=[], yticks=[])
    return figure
