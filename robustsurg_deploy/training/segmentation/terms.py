"""The terms of the segmentation loss. Each gives its weighted losses by name."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from robustsurg_deploy.data.parts import kind_of
from robustsurg_deploy.models.heads import InstrumentMaps
from robustsurg_deploy.models.segmentation import SegmentationOutput
from robustsurg_deploy.training.label_space import PART_SHIFT, LabelSpace, set_ids
from robustsurg_deploy.training.recipe import Loss
from robustsurg_deploy.training.segmentation import losses, retention
from robustsurg_deploy.training.segmentation.batches import Batch
from robustsurg_deploy.training.segmentation.instrument_losses import instrument_losses

Losses = dict[str, Tensor]
FrozenNetwork = Callable[[Tensor, Tensor | None], SegmentationOutput]  # of images and tokens


class Prediction(NamedTuple):
    """The outputs that labels and lessons judge."""

    logits: Tensor
    auxiliary: Tensor
    presence: Tensor | None
    instruments: InstrumentMaps | None
    deep_features: list[Tensor]


@dataclass(frozen=True)
class Step:
    batch: Batch
    prediction: Prediction
    points: losses.LossPoints
    logits: Tensor  # BxKxhxw, at the points
    allowed: Tensor  # BxKxhxw: the classes that each point's label allows


# Terms on the network's inner features are compiled with it, so those need never be stored.
FeatureTerm = Callable[[SegmentationOutput], Losses]
LabelTerm = Callable[[Step], Losses]


class LabelTables:
    """What each label and class stands for, on the training device."""

    def __init__(self, labels: LabelSpace, device: torch.device) -> None:
        self.has_instruments = "instrument" in labels.roles
        self.is_instrument = labels.with_role("instrument").to(device)
        self.is_organ = labels.with_role("anatomy").to(device)
        self._allowed = labels.membership().to(device)
        self._may_be_instrument = self._allowed[:, self.is_instrument].any(dim=1)

    def may_be_instrument(self, labels: Tensor) -> Tensor:
        return self._may_be_instrument[set_ids(labels)]

    def step(self, batch: Batch, prediction: Prediction) -> Step:
        points = losses.LossPoints(batch.labels, prediction.logits.shape[-2:])
        allowed = self._allowed[set_ids(points.labels)].permute(0, 3, 1, 2).contiguous()
        return Step(batch, prediction, points, points.read(prediction.logits), allowed)


class ClassTerm:
    def __init__(self, weights: Loss, tables: LabelTables, compiled: bool) -> None:
        self._weights = weights
        self._tables = tables
        self._compare = torch.compile(self._losses, dynamic=False, disable=not compiled)

    def __call__(self, step: Step) -> Losses:
        auxiliary = step.points.read(step.prediction.auxiliary)
        return self._compare(step.logits, auxiliary, step.prediction.presence, step.allowed)

    def _losses(
        self, logits: Tensor, auxiliary: Tensor, presence: Tensor | None, allowed: Tensor
    ) -> Losses:
        weights = self._weights
        terms = {
            "cross_entropy": losses.set_cross_entropy(logits, allowed),
            "auxiliary": weights.auxiliary * losses.set_cross_entropy(auxiliary, allowed),
        }
        if weights.dice:
            terms["dice"] = weights.dice * losses.dice_loss(logits, allowed)
        if weights.instrument_dice and self._tables.has_instruments:
            overlap = losses.group_dice_loss(logits, allowed, self._tables.is_instrument)
            terms["instrument_dice"] = weights.instrument_dice * overlap
        if presence is not None:
            surprise = losses.presence_loss(presence, allowed, self._tables.is_organ)
            terms["presence"] = weights.presence * surprise
        return terms


@dataclass(frozen=True)
class InstrumentTerm:
    weights: Loss
    tables: LabelTables
    kind_weights: Tensor
    labels_show_heads: bool

    def __call__(self, step: Step) -> Losses:
        maps = step.prediction.instruments
        assert maps is not None
        labels = step.batch.labels
        candidates = self.tables.may_be_instrument(labels)
        found = instrument_losses(maps, labels, candidates, self.kind_weights)
        terms = {"kinds": self.weights.kinds * found["kinds"]}
        if self.labels_show_heads:
            terms["heads"] = self.weights.heads * found["heads"]
            terms["offsets"] = self.weights.offsets * found["offsets"]
        return terms


@dataclass(frozen=True)
class RetentionTerm:
    weight: float
    tables: LabelTables
    start: FrozenNetwork

    def __call__(self, step: Step) -> Losses:
        before = self.start(step.batch.images, step.batch.tokens)
        loss = retention.within_sets(step.logits, step.points.read(before.logits), step.allowed)
        maps = step.prediction.instruments
        if maps is not None and before.instruments is not None:
            labels = step.batch.labels
            candidates = self.tables.may_be_instrument(labels)
            has_kind = kind_of(labels >> PART_SHIFT) > 0
            loss = loss + retention.of_instruments(maps, before.instruments, candidates, has_kind)
        return {"retention": self.weight * loss}


@dataclass(frozen=True)
class DistillationTerm:
    weight: float
    teacher: FrozenNetwork

    def __call__(self, step: Step) -> Losses:
        target = step.points.read(self.teacher(step.batch.scenes, None).logits)
        return {"distillation": self.weight * losses.distillation_loss(step.logits, target)}


@dataclass(frozen=True)
class CausalityTerm:
    settings: Loss

    def __call__(self, output: SegmentationOutput) -> Losses:
        halves, stride = self.settings.causality_halves, self.settings.causality_stride
        by_block = [
            losses.dual_causality_loss(trace, halves, stride)
            for trace in output.traces.values()
            if trace.discarded is not None
        ]
        if not by_block:
            return {}
        return {"causality": self.settings.causality * torch.stack(by_block).sum()}
