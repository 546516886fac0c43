"""Training a segmenter: its data, its losses and its validation."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator
from torch import Tensor, nn

from robustsurg_deploy.data.check import DataCheck
from robustsurg_deploy.data.datasets import open_dataset
from robustsurg_deploy.data.splits import assign_splits
from robustsurg_deploy.description import (
    ModelDescription,
    SegmentationArchitecture,
    describe_classes,
)
from robustsurg_deploy.errors import InputError
from robustsurg_deploy.evaluation import metrics
from robustsurg_deploy.models.checkpoint import load_segmenter
from robustsurg_deploy.models.heads import InstrumentMaps
from robustsurg_deploy.models.pretrained import fetch_weights
from robustsurg_deploy.models.segmentation import SegmentationNetwork, SegmentationOutput
from robustsurg_deploy.training.augment.photometric import change_appearance
from robustsurg_deploy.training.augment.scenes import SceneAugmenter
from robustsurg_deploy.training.label_space import LabelSpace, set_ids
from robustsurg_deploy.training.precision import autocast
from robustsurg_deploy.training.recipe import SegmentationRecipe
from robustsurg_deploy.training.segmentation import losses, whitening
from robustsurg_deploy.training.segmentation.familiarity import fit_familiarity
from robustsurg_deploy.training.segmentation.frames import FrameStore, resize
from robustsurg_deploy.training.segmentation.instrument_losses import instrument_losses
from robustsurg_deploy.training.segmentation.relabelling import narrow_labels
from robustsurg_deploy.training.segmentation.sources import Source, other_sources

STORE_SCALE = 1.5  # frames are kept larger than the input, so that zooming in finds detail


def start_check(recipe: SegmentationRecipe, root: Path) -> DataCheck:
    """Of the dataset with its splits."""
    data = recipe.data
    dataset = open_dataset(root, data.classes, strict=False)
    return DataCheck(
        assign_splits(dataset, data.validation_videos, data.validation_share, data.split == "frame")
    )


class SegmentationTask:
    def __init__(
        self,
        recipe: SegmentationRecipe,
        data: Path,
        accelerator: Accelerator,
        begun_as: SegmentationArchitecture | None = None,
    ) -> None:
        """`begun_as` is a resumed run's architecture, since what it started from may change."""
        self.recipe, self.accelerator = recipe, accelerator
        self.state: dict[str, Tensor] = {}  # the whitening masks, by place
        device, check = accelerator.device, start_check(recipe, data)
        dataset = check.dataset
        self.split = {
            split: sorted({sample.video for sample in dataset.samples if sample.split == split})
            for split in ("train", "val", "test")
        }
        labels = LabelSpace(dataset.labels.names, dataset.labels.roles)
        others, labelled_kinds = other_sources(recipe.data, dataset.root, labels)
        credit = dataset.labels.credit or dataset.labels.name
        own = Source(dataset.subset("train").samples, check.read, recipe.data.own_share, credit)

        self.teacher: nn.Module | None = None
        self.canvas = recipe.input_size  # scenes are composed at the largest size that reads them
        if recipe.teacher:
            teacher, taught = load_segmenter(recipe.teacher)
            if taught.class_names != labels.class_names:
                raise InputError(f"{recipe.teacher}: the teacher has other classes than the data")
            self.teacher, self.canvas = teacher.to(device), taught.input_size

        stored = (round(STORE_SCALE * self.canvas[0]), round(STORE_SCALE * self.canvas[1]))
        self.frames = FrameStore([own, *others], stored, recipe.framing, device)
        held_out = [Source(dataset.subset("val").samples, check.read)]
        self.held_out = FrameStore(held_out, recipe.input_size, recipe.framing, device)
        check.finish(recipe.data.split == "frame", shown=accelerator.is_main_process)
        self.frame_count = len(self.frames)
        self.frame_weights = self.frames.sampling_weights(
            recipe.data.balance_videos, recipe.data.balance_classes
        )
        if recipe.data.labellers:
            narrow_labels(self.frames, labels, recipe.data.labellers)
        self.augment_scene = SceneAugmenter(recipe.augmentation, labels, device)  # may add sets
        self.allowed = labels.membership().to(device)
        self.instruments = labels.with_role("instrument").to(device)
        self.organs = labels.with_role("anatomy").to(device)
        self.has_instruments = bool(self.instruments.any())
        self.description, self.network = self._build(labels, tuple(labelled_kinds), begun_as)
        if labelled_kinds:
            rarity = self.frames.frames_by_kind(len(labelled_kinds)).clamp(min=1).rsqrt()
            self.kind_weights = (rarity / rarity.mean()).to(device)
        self._forward = torch.compile(self._run_network, disable=not recipe.compile)
        self._label_losses = torch.compile(self._compare, disable=not recipe.compile)

    def _build(
        self, labels: LabelSpace, kinds: tuple[str, ...], begun_as: SegmentationArchitecture | None
    ) -> tuple[ModelDescription, SegmentationNetwork]:
        recipe, names = self.recipe, labels.class_names
        start = load_segmenter(recipe.start_from) if recipe.start_from else None
        validated: Any = self.frames.has_label.any(axis=0) & self.held_out.has_label.any(axis=0)
        credits = [source.credit for source in self.frames.sources if source.credit]
        chosen = start[0].architecture if start and recipe.keep_architecture else recipe.model
        description = ModelDescription(
            name=recipe.name,
            classes=describe_classes(names, labels.roles, validated[: len(names)].tolist()),
            input_size=recipe.input_size,
            framing=recipe.framing,
            # The instrument outputs exist where the data teaches them; untaught, they would drift.
            architecture=begun_as or chosen.model_copy(update={"kinds": kinds}),
            training_data=tuple(
                dict.fromkeys([*(start[1].training_data if start else ()), *credits])
            ),
            licence=recipe.licence,
        )
        if start is None:
            weights = fetch_weights(recipe.weights, recipe.model.backbone)
            return description, SegmentationNetwork(description, weights)
        network = SegmentationNetwork(description)
        network.inherit(start[0].state_dict(), start[1].class_names, names)
        return description, network

    def start_epoch(self, epoch: int) -> None:
        """After the warm-up, choose the whitening masks once, the same on every process."""
        settings, places = self.recipe.loss, self.network.architecture.whitened
        if self.state or not places or epoch < settings.whitening_warmup_epochs:
            return
        count = -(-settings.whitening_frames // self.accelerator.num_processes)
        batches = self._plain_batches(torch.randperm(len(self.frames))[:count])
        variances = whitening.measure_style_variance(
            self.network, batches, places, settings.standardise_covariance
        )
        for place, variance in variances.items():
            total = self.accelerator.reduce(variance, "sum")
            self.state[place] = whitening.style_mask(total, settings.whitening_clusters)

    def _plain_batches(self, indices: Tensor) -> Iterator[Tensor]:
        for chunk in indices.split(self.recipe.schedule.batch_size):
            yield resize(self.frames.batch(chunk)[0], self.recipe.input_size, antialias=True)

    def losses(self, network: nn.Module) -> dict[str, Tensor]:
        recipe, weight, size = self.recipe, self.recipe.loss, self.recipe.input_size
        indices = torch.multinomial(self.frame_weights, recipe.schedule.batch_size, True)
        scenes, labels, inside = self.augment_scene(*self.frames.batch(indices), self.canvas)
        inside = resize(inside, size) > 0.5
        images = change_appearance(resize(scenes, size, True), inside, recipe.augmentation)
        with autocast(self.recipe, self.accelerator):
            logits, auxiliary, presence, maps, terms = self._forward(network, images)
        points = losses.LossPoints(labels, logits.shape[-2:])
        allowed = self.allowed[set_ids(points.labels)].permute(0, 3, 1, 2).contiguous()
        logits = points.read(logits)
        terms = self._label_losses(logits, points.read(auxiliary), presence, allowed) | terms
        if maps is not None:
            may_be_instrument = self.allowed[:, self.instruments].any(dim=1)[set_ids(labels)]
            found = instrument_losses(maps, labels, may_be_instrument, self.kind_weights)
            terms |= {name: getattr(weight, name) * loss for name, loss in found.items()}
        if self.teacher is not None:  # it sees the scene before its appearance is spoilt
            with torch.no_grad(), autocast(self.recipe, self.accelerator):
                target = points.read(self.teacher(scenes).logits)
            terms["distillation"] = weight.distillation * losses.distillation_loss(logits, target)
        return terms

    def _run_network(
        self, network: nn.Module, images: Tensor
    ) -> tuple[Tensor, Tensor, Tensor | None, InstrumentMaps | None, dict[str, Tensor]]:
        """The outputs that labels judge, and the losses that need no labels."""
        output: SegmentationOutput = network(images)
        assert output.auxiliary is not None
        judged = output.logits, output.auxiliary, output.presence, output.instruments
        return *judged, self._dife_losses(output)

    def _compare(
        self, logits: Tensor, auxiliary: Tensor, presence: Tensor | None, allowed: Tensor
    ) -> dict[str, Tensor]:
        weight = self.recipe.loss
        terms = {
            "cross_entropy": losses.set_cross_entropy(logits, allowed),
            "auxiliary": weight.auxiliary * losses.set_cross_entropy(auxiliary, allowed),
        }
        if weight.dice:
            terms["dice"] = weight.dice * losses.dice_loss(logits, allowed)
        if weight.instrument_dice and self.has_instruments:
            overlap = losses.group_dice_loss(logits, allowed, self.instruments)
            terms["instrument_dice"] = weight.instrument_dice * overlap
        if presence is not None:
            terms["presence"] = weight.presence * losses.presence_loss(
                presence, allowed, self.organs
            )
        return terms

    def _dife_losses(self, output: SegmentationOutput) -> dict[str, Tensor]:
        settings, terms = self.recipe.loss, {}
        causality = [
            losses.dual_causality_loss(trace, settings.causality_halves)
            for trace in output.traces.values()
            if trace.discarded is not None and settings.causality and settings.causality_halves
        ]
        if causality:
            terms["causality"] = settings.causality * torch.stack(causality).sum()
        whitened = [
            whitening.whitening_loss(
                output.traces[place].output, mask, settings.standardise_covariance
            )
            for place, mask in self.state.items()
        ]
        if whitened:
            terms["whitening"] = settings.whitening * torch.stack(whitened).sum()
        return terms

    def validate(self, network: nn.Module) -> dict[str, float]:
        """Scored inside the picture at the input size, so a little off robustsurg-eval's."""
        names = self.description.class_names
        confusion = np.zeros((len(names), len(names) + 1), np.int64)
        for chunk in torch.arange(len(self.held_out)).split(self.recipe.schedule.batch_size):
            images, labels = self.held_out.batch(chunk)
            with autocast(self.recipe, self.accelerator):
                logits = network(images).logits
            predicted = resize(logits, self.recipe.input_size).argmax(dim=1)
            truth, guess = set_ids(labels).byte().cpu().numpy(), predicted.byte().cpu().numpy()
            confusion += metrics.confusion_matrix(truth, guess, len(names))
        scores = {"validation_miou": float(metrics.mean_iou(confusion))}
        if (merged := metrics.merge_as_endovit(confusion, names)) is not None:
            scores["validation_merged_miou"] = float(metrics.mean_iou(merged))
        return scores

    def describe(self, network: nn.Module) -> ModelDescription:
        assert isinstance(network, SegmentationNetwork)
        if not self.recipe.fit_familiarity:
            return self.description
        fitted = fit_familiarity(network, self.description, self.frames.sources)
        return self.description.changed(familiarity=fitted)
