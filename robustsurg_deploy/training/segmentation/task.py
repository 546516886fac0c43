"""Training a segmenter: its data, its losses and its validation."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator
from torch import Tensor, nn

from robustsurg_deploy.data.check import check_dataset
from robustsurg_deploy.data.datasets import Dataset, open_dataset
from robustsurg_deploy.data.splits import assign_splits
from robustsurg_deploy.description import ClassInfo, ModelDescription
from robustsurg_deploy.errors import InputError
from robustsurg_deploy.evaluation import metrics
from robustsurg_deploy.models.checkpoint import load_segmenter
from robustsurg_deploy.models.pretrained import fetch_weights
from robustsurg_deploy.models.segmentation import SegmentationNetwork, SegmentationOutput
from robustsurg_deploy.palette import INSTRUMENTS, colours_for
from robustsurg_deploy.training.augment.photometric import change_appearance
from robustsurg_deploy.training.augment.scenes import SceneAugmenter
from robustsurg_deploy.training.precision import autocast
from robustsurg_deploy.training.recipe import SegmentationRecipe
from robustsurg_deploy.training.segmentation import losses, whitening
from robustsurg_deploy.training.segmentation.familiarity import fit_familiarity
from robustsurg_deploy.training.segmentation.frames import FrameStore, LabelSpace, Source, resize
from robustsurg_deploy.training.segmentation.relabelling import narrow_labels

STORE_SCALE = 1.5  # frames are kept larger than the input, so that zooming in finds detail


class SegmentationTask:
    def __init__(self, recipe: SegmentationRecipe, data: Path, accelerator: Accelerator) -> None:
        self.recipe, self.accelerator = recipe, accelerator
        self.state: dict[str, Tensor] = {}  # the whitening masks, by place
        device = accelerator.device
        dataset = checked_dataset(recipe, data, shown=accelerator.is_main_process)
        self.split = {
            split: sorted({sample.video for sample in dataset.samples if sample.split == split})
            for split in ("train", "val", "test")
        }
        labels = LabelSpace(dataset.labels.names)
        sources = _training_sources(recipe, dataset, labels)

        self.teacher: nn.Module | None = None
        self.canvas = recipe.input_size  # scenes are composed at the largest size that reads them
        if recipe.teacher:
            teacher, taught = load_segmenter(recipe.teacher)
            if taught.class_names != labels.class_names:
                raise InputError(f"{recipe.teacher}: the teacher has other classes than the data")
            self.teacher, self.canvas = teacher.to(device), taught.input_size

        stored = (round(STORE_SCALE * self.canvas[0]), round(STORE_SCALE * self.canvas[1]))
        self.frames = FrameStore(sources, stored, recipe.framing, device)
        held_out = [Source(dataset.subset("val"), sources[0].to_labels)]
        self.held_out = FrameStore(held_out, recipe.input_size, recipe.framing, device)
        self.frame_count = len(self.frames)
        self.frame_weights = self.frames.sampling_weights(
            recipe.data.balance_videos, recipe.data.balance_classes
        )
        if recipe.data.labellers:
            narrow_labels(self.frames, labels, recipe.data.labellers)
        self.augment_scene = SceneAugmenter(recipe.augmentation, labels, device)  # may add sets
        self.allowed = labels.membership().to(device)
        self.instruments = torch.tensor([n in INSTRUMENTS for n in labels.class_names]).to(device)
        self.has_instruments = bool(self.instruments.any())
        self.description, self.network = self._build(labels.class_names)
        self._forward = torch.compile(self._run_network, disable=not recipe.compile)
        self._label_losses = torch.compile(self._compare, disable=not recipe.compile)

    def _build(self, names: tuple[str, ...]) -> tuple[ModelDescription, SegmentationNetwork]:
        recipe = self.recipe
        start = load_segmenter(recipe.start_from) if recipe.start_from else None
        validated: Any = self.frames.has_label.any(axis=0) & self.held_out.has_label.any(axis=0)
        label_sets = [source.dataset.labels for source in self.frames.sources]
        credits = [labels.credit or labels.name for labels in label_sets]
        description = ModelDescription(
            name=recipe.name,
            classes=tuple(
                ClassInfo(name=name, colour=colour, validated=bool(validated[index]))
                for index, (name, colour) in enumerate(zip(names, colours_for(names), strict=True))
            ),
            input_size=recipe.input_size,
            framing=recipe.framing,
            architecture=start[1].architecture if start else recipe.model,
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
            logits, auxiliary, terms = self._forward(network, images)
        points = losses.LossPoints(labels, logits.shape[-2:])
        allowed = self.allowed[points.labels].permute(0, 3, 1, 2).contiguous()
        logits = points.read(logits)
        terms = self._label_losses(logits, points.read(auxiliary), allowed) | terms
        if self.teacher is not None:  # it sees the scene before its appearance is spoilt
            with torch.no_grad(), autocast(self.recipe, self.accelerator):
                target = points.read(self.teacher(scenes).logits)
            terms["distillation"] = weight.distillation * losses.distillation_loss(logits, target)
        return terms

    def _run_network(
        self, network: nn.Module, images: Tensor
    ) -> tuple[Tensor, Tensor, dict[str, Tensor]]:
        """The logits, the auxiliary logits and the losses that need no labels."""
        output: SegmentationOutput = network(images)
        assert output.auxiliary is not None
        return output.logits, output.auxiliary, self._dife_losses(output)

    def _compare(self, logits: Tensor, auxiliary: Tensor, allowed: Tensor) -> dict[str, Tensor]:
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
            truth, guess = labels.byte().cpu().numpy(), predicted.byte().cpu().numpy()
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


def checked_dataset(recipe: SegmentationRecipe, root: Path, shown: bool = True) -> Dataset:
    """The dataset with its splits, once every file has been read and found sound."""
    data, by_frame = recipe.data, recipe.data.split == "frame"
    dataset = open_dataset(root, data.classes, strict=False)
    dataset = assign_splits(dataset, data.validation_videos, data.validation_share, by_frame)
    check = check_dataset(dataset)
    if shown:
        check.show()
    check.require_sound(allow_shared=by_frame)
    return dataset


def _training_sources(
    recipe: SegmentationRecipe, dataset: Dataset, labels: LabelSpace
) -> list[Source]:
    share = 1 - sum(extra.share for extra in recipe.data.extra)
    if share <= 0:
        raise InputError("data.extra: the shares must add up to less than 1")
    sources = [Source(dataset.subset("train"), np.arange(256, dtype=np.uint8), share)]
    for extra in recipe.data.extra:
        other = open_dataset(dataset.root / extra.path, extra.classes)
        if any(sample.split for sample in other.samples):
            other = other.subset("train")
        sources.append(Source(other, labels.table_for(other, extra.merge_into_rest), extra.share))
    return sources
