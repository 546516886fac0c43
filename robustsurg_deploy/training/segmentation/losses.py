"""The segmentation losses. Logits are BxKxHxW."""

from collections.abc import Collection, Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from robustsurg_deploy.models.dife import Trace

EXCLUDED = -1e4  # a logit whose probability is zero in every float type
HANDICAP = 40  # as good as excluded, and exp() of it does not underflow, which is slow on a CPU
LEAST_SHARE, DOUBT_SHARE = 0.002, 0.03  # of a picture


class LossPoints:
    """One random pixel in each cell of the logits' grid.

    A loss over these has the mean of the loss over all pixels, at a sixteenth of its cost.
    """

    def __init__(self, labels: Tensor, cells: Sequence[int]) -> None:
        count, device = len(labels), labels.device
        rows, columns = (
            ((cell + torch.rand(count, *cells, device=device)) * (side / number))
            .long()
            .clamp(max=side - 1)
            for cell, side, number in [
                (torch.arange(cells[0], device=device)[:, None], labels.shape[1], cells[0]),
                (torch.arange(cells[1], device=device), labels.shape[2], cells[1]),
            ]
        )
        self._index = torch.arange(count, device=device)[:, None, None], rows, columns
        self.labels = self.pick(labels)
        shares = (columns + 0.5) / labels.shape[2], (rows + 0.5) / labels.shape[1]
        self.shares = torch.stack(shares, dim=3)  # Bxhxwx2: x and y, from 0 to 1
        self._grid = 2 * self.shares - 1

    def pick(self, values: Tensor) -> Tensor:
        """What BxHxW values hold at the points."""
        return values[self._index]

    def read(self, logits: Tensor) -> Tensor:
        """What the logits, resized to the labels' size, hold at the points."""
        return F.grid_sample(logits.float(), self._grid, padding_mode="border", align_corners=False)


def set_cross_entropy(logits: Tensor, allowed: Tensor) -> Tensor:
    """Minus the log of the probability given to the allowed classes.

    With one class allowed this is cross-entropy. Pixels that allow all are unlabelled.
    """
    per_pixel = logits.logsumexp(dim=1) - (logits - HANDICAP * ~allowed).logsumexp(dim=1)
    return per_pixel.sum() / (~allowed.all(dim=1)).sum().clamp(min=1)


def dice_loss(logits: Tensor, allowed: Tensor) -> Tensor:
    """Soft Dice over the batch's present classes, wherever the label settles the class."""
    is_certain = allowed.sum(dim=1, keepdim=True) == 1
    truth = allowed & is_certain
    predicted = logits.softmax(dim=1) * (is_certain | ~allowed)
    overlap, area = (predicted * truth).sum(dim=(0, 2, 3)), truth.sum(dim=(0, 2, 3))
    dice = 2 * overlap / (predicted.sum(dim=(0, 2, 3)) + area).clamp(min=1)
    return ((1 - dice) * (area > 0)).sum() / (area > 0).sum().clamp(min=1)


def group_dice_loss(logits: Tensor, allowed: Tensor, members: Tensor) -> Tensor:
    """Soft Dice of several classes as one. `members` is K booleans."""
    members = members[:, None, None]
    may_be_in, may_be_out = (allowed & members).any(dim=1), (allowed & ~members).any(dim=1)
    truth = may_be_in & ~may_be_out
    predicted = (logits.softmax(dim=1) * members).sum(dim=1) * (may_be_in ^ may_be_out)
    return 1 - (2 * (predicted * truth).sum() + 1) / (predicted.sum() + truth.sum() + 1)


def presence_loss(presence: Tensor, allowed: Tensor, members: Tensor) -> Tensor:
    """Of the `members`, over the images whose labels settle whether the class is in view.

    A class that only a few unlabelled pixels allow counts as absent.
    """
    is_present = (allowed & (allowed.sum(dim=1, keepdim=True) == 1)).float().mean(dim=(2, 3))
    is_present, is_absent = is_present > LEAST_SHARE, allowed.float().mean(dim=(2, 3)) < DOUBT_SHARE
    counted = (is_present | is_absent) & members
    surprise = F.binary_cross_entropy_with_logits(
        presence.flatten(1), is_present.float(), reduction="none"
    )
    return (surprise * counted).sum() / counted.sum().clamp(min=1)


def distillation_loss(logits: Tensor, teacher_logits: Tensor, temperature: float = 2) -> Tensor:
    ours, theirs = ((x / temperature).log_softmax(dim=1) for x in (logits, teacher_logits))
    divergence = F.kl_div(ours, theirs, log_target=True, reduction="none")
    return temperature**2 * divergence.sum(dim=1).mean()


def entropy(features: Tensor, stride: int = 1) -> Tensor:
    """Per image, the entropy of the softmax over channels, averaged over a grid of pixels."""
    features = features[..., ::stride, ::stride]
    log_probability = features.float().permute(0, 2, 3, 1).log_softmax(dim=3)  # as in memory
    return -(log_probability.exp() * log_probability).sum(dim=3).mean(dim=(1, 2))


def dual_causality_loss(
    trace: Trace, halves: Collection[str] = ("kept", "discarded"), stride: int = 1
) -> Tensor:
    """What SNR keeps should sharpen the normalised feature, and what it discards blur it."""
    assert trace.normalised is not None and trace.discarded is not None
    reference = entropy(trace.normalised, stride)
    loss = torch.zeros_like(reference)
    if "kept" in halves:
        loss = loss + F.softplus(entropy(trace.output, stride) - reference)
    if "discarded" in halves:
        loss = loss + F.softplus(reference - entropy(trace.discarded, stride))
    return loss.mean()
