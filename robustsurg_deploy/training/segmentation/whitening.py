"""Selective whitening: find the covariances that carry style, and push only those to zero."""

import math
from collections.abc import Iterable, Sequence

import numpy as np
import torch
from accelerate import Accelerator
from scipy.cluster.vq import kmeans, vq
from torch import Tensor

from robustsurg_deploy.models.dife import EPSILON
from robustsurg_deploy.models.segmentation import SegmentationNetwork, SegmentationOutput
from robustsurg_deploy.training.augment.photometric import style_copy
from robustsurg_deploy.training.recipe import Loss, SegmentationRecipe
from robustsurg_deploy.training.segmentation.frames import FrameStore, resize

BEFORE_WHITENING = "before_whitening.safetensors"  # in a run's folder


class WhiteningTerm:
    """Gives no loss until its masks are chosen, which happens once, after the warm-up."""

    def __init__(self, settings: Loss, places: Sequence[str]) -> None:
        self._settings = settings
        self._places = places
        self.masks: dict[str, Tensor] = {}  # by place

    def is_due(self, epoch: int) -> bool:
        is_warm = epoch >= self._settings.whitening_warmup_epochs
        return is_warm and bool(self._places) and not self.masks

    def choose_masks(
        self,
        network: SegmentationNetwork,
        frames: FrameStore,
        recipe: SegmentationRecipe,
        accelerator: Accelerator,
    ) -> None:
        """Each process measures a part of the frames, and all get the same masks."""
        settings = self._settings
        count = math.ceil(settings.whitening_frames / accelerator.num_processes)
        chunks = torch.randperm(len(frames))[:count].split(recipe.schedule.batch_size)
        batches = (
            resize(frames.batch(chunk, accelerator.device)[0], recipe.input_size, antialias=True)
            for chunk in chunks
        )
        variances = measure_style_variance(
            network, batches, self._places, settings.standardise_covariance
        )
        for place, variance in variances.items():
            total = accelerator.reduce(variance, "sum")
            self.masks[place] = style_mask(total, settings.whitening_clusters)

    def __call__(self, output: SegmentationOutput) -> dict[str, Tensor]:
        if not self.masks:
            return {}
        by_place = [
            whitening_loss(output.traces[place].output, mask, self._settings.standardise_covariance)
            for place, mask in self.masks.items()
        ]
        return {"whitening": self._settings.whitening * torch.stack(by_place).sum()}


def covariance(features: Tensor, standardise: bool = True) -> Tensor:
    """BxCxC in FP32. Without `standardise` the loss can fall by shrinking the features."""
    with torch.autocast(features.device.type, enabled=False):
        pixels = features.float().permute(0, 2, 3, 1).flatten(1, 2)  # as they lie in memory
        if standardise:
            pixels = pixels - pixels.mean(dim=1, keepdim=True)
        products = pixels.transpose(1, 2) @ pixels / pixels.shape[1]
        if not standardise:
            return products
        scale = (products.diagonal(dim1=1, dim2=2) + EPSILON).rsqrt()
        return products * scale[:, None] * scale[:, :, None]


def whitening_loss(features: Tensor, mask: Tensor, standardise: bool = True) -> Tensor:
    masked = covariance(features, standardise).abs().mean(dim=0) * mask
    return masked.sum() / mask.sum().clamp(min=1)


def style_variance(plain: Tensor, restyled: Tensor) -> Tensor:
    """CxC: how far two covariances lie from their midpoint, averaged over the batch."""
    return ((plain - restyled) / 2).square().mean(dim=0)


@torch.no_grad()
def measure_style_variance(
    network: SegmentationNetwork,
    batches: Iterable[Tensor],
    places: Sequence[str],
    standardise: bool,
) -> dict[str, Tensor]:
    """The summed style variance at each place; its scale does not affect the mask."""
    network.eval()
    totals: dict[str, Tensor] = {}
    for images in batches:
        views = network(images).traces, network(style_copy(images)).traces
        for place in places:
            plain, restyled = (covariance(view[place].output, standardise) for view in views)
            totals[place] = totals.get(place, 0) + len(images) * style_variance(plain, restyled)
    return totals


def style_mask(variance: Tensor, clusters: int) -> Tensor:
    """The strict upper triangle's entries outside the lowest k-means cluster."""
    rows, columns = torch.triu_indices(len(variance), len(variance), offset=1)
    values = variance.cpu()[rows, columns].double().numpy()
    mask = torch.zeros(variance.shape, dtype=torch.bool)
    if values.std() > 0:
        values = values / values.std()
        centres, _ = kmeans(values, min(clusters, len(values)), iter=5, rng=0)
        assigned, _ = vq(values, centres)
        mask[rows, columns] = torch.from_numpy(assigned != np.argmin(centres))
    return mask.to(variance.device)
