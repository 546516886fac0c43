"""Training a segmenter: its data, its losses and its validation."""

from collections.abc import Iterator
from itertools import compress
from pathlib import Path

import torch
from accelerate import Accelerator
from torch import Tensor, nn

from robustsurg_deploy.data.alignment import identity
from robustsurg_deploy.data.parts import kind_of
from robustsurg_deploy.data.provenance import record_frames
from robustsurg_deploy.data.splits import is_same_split, videos_by_split
from robustsurg_deploy.description.architecture import SegmentationArchitecture
from robustsurg_deploy.description.classes import describe_classes
from robustsurg_deploy.description.model import NOT_STATED, ModelDescription, SeenFrames
from robustsurg_deploy.models.checkpoint import load_segmenter
from robustsurg_deploy.models.heads import InstrumentMaps
from robustsurg_deploy.models.pretrained import fetch_weights
from robustsurg_deploy.models.segmentation import SegmentationNetwork, SegmentationOutput
from robustsurg_deploy.support.arrays import Array
from robustsurg_deploy.support.errors import InputError
from robustsurg_deploy.training.augment.photometric import change_appearance
from robustsurg_deploy.training.augment.scenes import SceneAugmenter
from robustsurg_deploy.training.label_space import PART_SHIFT, LabelSpace, set_ids
from robustsurg_deploy.training.precision import autocast
from robustsurg_deploy.training.recipe import SegmentationRecipe
from robustsurg_deploy.training.segmentation import losses, retention, whitening
from robustsurg_deploy.training.segmentation.familiarity import fit_familiarity
from robustsurg_deploy.training.segmentation.frames import FrameStore, resize
from robustsurg_deploy.training.segmentation.instrument_losses import instrument_losses
from robustsurg_deploy.training.segmentation.relabelling import narrow_labels
from robustsurg_deploy.training.segmentation.sources import (
    Reader,
    Source,
    other_sources,
    reading_into,
)
from robustsurg_deploy.training.segmentation.start import (
    Begun,
    class_origins,
    kept_architecture,
    start_check,
    with_new_classes,
)
from robustsurg_deploy.training.segmentation.validation import confusion_on, judged, scores_of

STORE_SCALE = 1.5  # frames are kept larger than the input, so that zooming in finds detail


class SegmentationTask:
    def __init__(
        self,
        recipe: SegmentationRecipe,
        data: Path,
        accelerator: Accelerator,
        begun: Begun | None = None,
    ) -> None:
        self.recipe, self.accelerator, device = recipe, accelerator, accelerator.device
        self.state: dict[str, Tensor] = {}  # the whitening masks, by place
        start = load_segmenter(recipe.start_from) if recipe.start_from else None
        check = start_check(recipe, data, start[1] if start else None, begun)
        self.dataset = dataset = check.dataset
        made = videos_by_split(dataset)
        self.split = begun.split if begun and is_same_split(dataset, begun.split) else made
        labels = LabelSpace(dataset.labels.names, dataset.labels.roles)
        read: Reader = check.read
        self.alignment, kinds = identity(labels.class_names), tuple[str, ...]()
        self.former: SegmentationNetwork | None = None
        if start and recipe.keep_classes:
            self.former, unused = start[0].to(device), check.unused_classes()
            labels, kinds = (
                with_new_classes(start[1], dataset.labels, unused),
                start[0].architecture.kinds,
            )
            read, self.alignment = (
                reading_into(labels, check, unused, kinds),
                labels.align(dataset, unused),
            )
        validated = labels.ids_of(recipe.validated, "validated")
        others, labelled_kinds = other_sources(recipe.data, dataset.root, labels)
        if labelled_kinds and not recipe.keep_classes:
            read = reading_into(labels, check, (), labelled_kinds)
        kinds = kinds or tuple(labelled_kinds)
        credit = dataset.labels.credit or dataset.labels.name
        own = Source(dataset.subset("train").samples, read, recipe.data.own_share, credit)

        self.teacher: nn.Module | None = None
        self.canvas = recipe.input_size  # scenes are composed at the largest size that reads them
        if recipe.teacher:
            teacher, described = load_segmenter(recipe.teacher)
            if described.class_names != labels.class_names:
                raise InputError(f"{recipe.teacher}: the teacher has other classes than the data")
            self.teacher, self.canvas = teacher.to(device), described.input_size

        stored = (round(STORE_SCALE * self.canvas[0]), round(STORE_SCALE * self.canvas[1]))
        self.frames = FrameStore([own, *others], stored, recipe.framing, device)
        held_out = [Source(dataset.subset("val").samples, check.read)]
        self.held_out = FrameStore(held_out, recipe.input_size, recipe.framing, device)
        check.finish(
            recipe.data.split == "frame" or begun is not None, shown=accelerator.is_main_process
        )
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
        # The instrument outputs exist where something teaches them; untaught, they would drift.
        chosen = recipe.model
        if start and recipe.keep_architecture:
            taught = self.frames.has_label[: len(own.samples)].sum(axis=0)
            chosen = kept_architecture(start[0].architecture, compress(labels.class_names, taught))
        architecture = (begun and begun.architecture) or chosen.model_copy(update={"kinds": kinds})
        self.description = self._describe_start(
            labels, validated, architecture, start[1] if start else None
        )
        self._unjudged = self.description.classes
        weights = None if start else fetch_weights(recipe.weights, recipe.model.backbone)
        self.network = SegmentationNetwork(self.description, weights)
        if start:
            self.network.inherit(
                start[0].state_dict(), class_origins(start[1], labels, dataset.labels)
            )
        if kinds:
            rarity = self.frames.frames_by_kind(len(kinds)).clamp(min=1).rsqrt()
            self.kind_weights = (rarity / rarity.mean()).to(device)
        self._forward = torch.compile(self._run_network, disable=not recipe.compile)
        self._label_losses = torch.compile(self._compare, disable=not recipe.compile)

    def _describe_start(
        self,
        labels: LabelSpace,
        validated: frozenset[int],
        architecture: SegmentationArchitecture,
        start: ModelDescription | None,
    ) -> ModelDescription:
        recipe, sources = self.recipe, self.frames.sources
        fresh = describe_classes(labels.class_names, labels.roles, [False] * len(labels.roles))
        kept = start.classes if start and recipe.keep_classes else ()
        classes = tuple(
            info.model_copy(update={"validated": True}) if index in validated else info
            for index, info in enumerate(kept + fresh[len(kept) :])
        )
        credits = [*(start.training_data if start else ()), *(each.credit for each in sources)]
        trained = [sample for each in sources if each.is_familiar for sample in each.samples]
        held_out = self.dataset.subset("val").samples
        return ModelDescription(
            name=recipe.name,
            classes=classes,
            input_size=recipe.input_size,
            framing=recipe.framing,
            architecture=architecture,
            training_data=tuple(dict.fromkeys(filter(None, credits))),
            seen=record_frames(trained, held_out, start.seen if start else SeenFrames()),
            licence=start.licence if start and recipe.licence == NOT_STATED else recipe.licence,
        )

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
            if self.former is not None and not recipe.data.model_labels:  # masks show no heads
                found = {"kinds": found["kinds"]}
            terms |= {name: getattr(weight, name) * loss for name, loss in found.items()}
        if self.former is not None and weight.retention:
            with torch.no_grad(), autocast(self.recipe, self.accelerator):
                before = self.former(images)
            kept = retention.within_sets(logits, points.read(before.logits), allowed)
            if maps is not None and before.instruments is not None:
                has_kind = kind_of(labels >> PART_SHIFT) > 0
                kept = kept + retention.of_instruments(
                    maps, before.instruments, may_be_instrument, has_kind
                )
            terms["retention"] = weight.retention * kept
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
        """A little off robustsurg-eval's."""
        return scores_of(self._judge_classes(network), self.alignment)

    def _judge_classes(self, network: nn.Module) -> Array:
        """Settle which classes count as validated. Returns the confusion matrix."""

        def logits_of(images: Tensor) -> Tensor:
            with autocast(self.recipe, self.accelerator):
                return network(images).logits

        confusion = confusion_on(
            self.held_out, self.alignment, logits_of, self.recipe.schedule.batch_size
        )
        self.description = self.description.changed(
            classes=judged(
                self._unjudged, confusion, self.alignment, self.network.architecture.kinds
            )
        )
        return confusion

    def describe(self, network: nn.Module) -> ModelDescription:
        assert isinstance(network, SegmentationNetwork)
        self._judge_classes(network)
        if not self.recipe.fit_familiarity:
            return self.description
        fitted = fit_familiarity(network, self.description, self.frames.sources)
        return self.description.changed(familiarity=fitted)
