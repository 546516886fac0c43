"""Selective whitening: find the covariances that carry style, and push only those to zero."""

from collections.abc import Iterable, Sequence

import numpy as np
import torch
from scipy.cluster.vq import kmeans, vq
from torch import Tensor

from robustsurg_deploy.models.dife import EPSILON
from robustsurg_deploy.models.segmentation import SegmentationNetwork
from robustsurg_deploy.training.augment.photometric import style_copy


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
