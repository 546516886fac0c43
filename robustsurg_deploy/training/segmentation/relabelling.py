"""Narrow coarse labels with other models' opinions. What they add is model-labelled."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from robustsurg_deploy.models.checkpoint import load_segmenter
from robustsurg_deploy.support.arrays import IGNORE
from robustsurg_deploy.support.errors import InputError
from robustsurg_deploy.training.label_space import LabelSpace, set_ids
from robustsurg_deploy.training.segmentation.frames import FrameStore, resize
from robustsurg_deploy.training.segmentation.losses import EXCLUDED

CONFIDENCE, BATCH = 0.7, 8


def narrowed(labels: Tensor, allowed: Tensor, opinions: Sequence[Tensor]) -> Tensor:
    """A pixel gets the class of its set that the logits favour, if on average they are sure."""
    is_excluded = ~allowed[labels].permute(0, 3, 1, 2)
    beliefs = [
        F.interpolate(logits.float(), labels.shape[-2:], mode="bilinear")
        .masked_fill(is_excluded, EXCLUDED)
        .softmax(dim=1)
        for logits in opinions
    ]
    belief, favourite = torch.stack(beliefs).mean(dim=0).max(dim=1)
    return torch.where((belief > CONFIDENCE) & (labels != IGNORE), favourite, labels)


@torch.no_grad()
def narrow_labels(
    frames: FrameStore, labels: LabelSpace, checkpoints: Sequence[str], device: torch.device
) -> None:
    """Each model sees each coarsely labelled frame once, so a slow one will do."""
    models = []
    for checkpoint in checkpoints:
        network, description = load_segmenter(checkpoint)
        if description.class_names != labels.class_names:
            raise InputError(f"{checkpoint}: the labeller has other classes than the data")
        models.append((network.to(device), description.input_size))
    allowed = labels.membership().to(device)
    is_coarse = frames.has_label[:, len(labels.class_names) : IGNORE].any(axis=1)
    if not is_coarse.any():
        raise InputError("data.labellers: no label is a set of classes, so none can be narrowed")
    for chunk in torch.from_numpy(is_coarse).nonzero()[:, 0].split(BATCH):
        images, coarse = frames.batch(chunk, device)
        opinions = [network(resize(images, size, True)).logits for network, size in models]
        frames.relabel(chunk, narrowed(set_ids(coarse), allowed, opinions))
