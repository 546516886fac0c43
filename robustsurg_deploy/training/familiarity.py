"""Fit what `result.familiar` compares against, on training frames alone."""

import torch
from torch import Tensor

from robustsurg_deploy.arrays import Size
from robustsurg_deploy.description import FamiliarityStatistics
from robustsurg_deploy.models.segmentation import SegmentationNetwork
from robustsurg_deploy.runtime.familiarity import fit
from robustsurg_deploy.training.frames import FrameStore, LabelSpace
from robustsurg_deploy.training.photometric import change_appearance
from robustsurg_deploy.training.recipe import Augmentation
from robustsurg_deploy.training.scenes import SceneAugmenter

MAX_FRAMES = 2000
BATCH = 16
# How another operating room's camera may differ and still count as familiar.
ORDINARY = Augmentation(
    scale=(1, 1.6),
    stretch=0.2,
    jitter=0.2,
    hue=0.015,
    white_balance=0.08,
    gamma=0.2,
    blur=0.3,
    compression=0.2,
)


def collect_statistics(
    network: SegmentationNetwork, frames: FrameStore, labels: LabelSpace, size: Size
) -> tuple[Tensor, list[str], list[slice]]:
    """Statistics of frames drawn evenly by video, half of them varied; their videos; the parts."""
    torch.manual_seed(0)
    count = min(MAX_FRAMES, 2 * len(frames))
    indices = torch.multinomial(frames.sampling_weights(1, 0), count, replacement=True)
    vary, rows = SceneAugmenter(ORDINARY, labels, frames.device), []
    for number, chunk in enumerate(indices.split(BATCH)):
        images, masks = frames.batch(chunk)
        if number % 2:
            images, _, inside = vary(images, masks, (images.shape[2], images.shape[3]))
            images = change_appearance(images, inside, ORDINARY)
        output = network(torch.nn.functional.interpolate(images, size, mode="area"))
        rows.append(output.statistics().cpu())
    videos = [frames.items[index][1].video for index in indices.tolist()]
    return torch.cat(rows), videos, output.statistics_parts()


def fit_familiarity(
    network: SegmentationNetwork, frames: FrameStore, labels: LabelSpace, size: Size
) -> tuple[FamiliarityStatistics, ...]:
    statistics, videos, parts = collect_statistics(network, frames, labels, size)
    return tuple(fit(statistics.numpy(), videos, part) for part in parts)
