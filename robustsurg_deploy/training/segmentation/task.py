"""Training a segmenter: its frames, its network and its loss terms, put together from a plan."""

from pathlib import Path
from typing import Any

import torch
from accelerate import Accelerator
from torch import Tensor, nn

from robustsurg_deploy.description.model import ModelDescription
from robustsurg_deploy.models.checkpoint import load_segmenter, save_checkpoint
from robustsurg_deploy.models.pretrained import fetch_weights
from robustsurg_deploy.models.segmentation import SegmentationNetwork, SegmentationOutput
from robustsurg_deploy.support.arrays import Array
from robustsurg_deploy.support.errors import InputError
from robustsurg_deploy.training.fingerprint import fingerprint_of, fingerprint_of_frames
from robustsurg_deploy.training.precision import autocast
from robustsurg_deploy.training.recipe import SegmentationRecipe
from robustsurg_deploy.training.segmentation import terms
from robustsurg_deploy.training.segmentation.familiarity import fit_familiarity
from robustsurg_deploy.training.segmentation.feeds import CachedFeed, Feed, LiveFeed, TaughtFeed
from robustsurg_deploy.training.segmentation.lesson_terms import ImitationTerm, SoftScoreTerm
from robustsurg_deploy.training.segmentation.lessons import Teacher
from robustsurg_deploy.training.segmentation.plan import RunPlan, plan_run
from robustsurg_deploy.training.segmentation.start import StoredRun
from robustsurg_deploy.training.segmentation.validation import confusion_on, judged, scores_of
from robustsurg_deploy.training.segmentation.veto import fit_veto
from robustsurg_deploy.training.segmentation.whitening import BEFORE_WHITENING, WhiteningTerm

ADAPTER_KEY = "adapter"  # in a run's state, beside the whitening masks' places


class SegmentationTask:
    def __init__(
        self,
        recipe: SegmentationRecipe,
        data: Path,
        out: Path,
        accelerator: Accelerator,
        stored: StoredRun | None = None,
    ) -> None:
        self.recipe = recipe
        self.accelerator = accelerator
        self._out = out
        device = accelerator.device
        start, started = _load_start(recipe, stored)
        self.plan = plan = plan_run(recipe, data, started, stored)
        self.split = plan.split
        self.fingerprint = _fingerprint(recipe, plan)
        self.description = plan.description
        teacher = self._load_teacher()
        self._feed = self._choose_feed(teacher)
        self.frames = self._feed.frames
        self.network = _build_network(recipe, plan, start)

        self._tables = terms.LabelTables(plan.labels, device)
        self._whitening = WhiteningTerm(recipe.loss, self.network.architecture.whitened)
        self._imitation = ImitationTerm(recipe.loss.features, accelerator)
        self._feature_terms = self._list_feature_terms()
        self._label_terms = self._list_label_terms(start, teacher)
        self._forward = torch.compile(self._run_network, dynamic=False, disable=not recipe.compile)

    def _load_teacher(self) -> Teacher | None:
        path = self.recipe.teacher
        if not path:
            return None
        network, description = load_segmenter(path)
        if description.class_names != self.plan.labels.class_names:
            raise InputError(f"{path}: the teacher has other classes than the data")
        return Teacher(description, self._frozen(network))

    def _choose_feed(self, teacher: Teacher | None) -> Feed:
        recipe, plan, accelerator = self.recipe, self.plan, self.accelerator
        is_frozen = plan.description.has_frozen_backbone
        if teacher and teacher.description.has_frozen_backbone and not is_frozen:
            return TaughtFeed(recipe, plan, teacher, self._out, accelerator)
        if recipe.loss.features:
            raise InputError("loss.features needs a frozen backbone in the teacher alone")
        if is_frozen:
            return CachedFeed(recipe, plan, self._out, accelerator)
        canvas = teacher.description.input_size if teacher else recipe.input_size
        return LiveFeed(recipe, plan, canvas, accelerator)

    def _list_feature_terms(self) -> list[terms.FeatureTerm]:
        weights = self.recipe.loss
        if weights.causality and weights.causality_halves:
            return [terms.CausalityTerm(weights), self._whitening]
        return [self._whitening]

    def _list_label_terms(
        self, start: nn.Module | None, teacher: Teacher | None
    ) -> list[terms.LabelTerm]:
        recipe, tables = self.recipe, self._tables
        weights = recipe.loss
        listed: list[terms.LabelTerm] = [terms.ClassTerm(weights, tables, recipe.compile)]
        if kinds := self.network.architecture.kinds:
            rarity = self._feed.store.frames_by_kind(len(kinds)).clamp(min=1).rsqrt()
            kind_weights = (rarity / rarity.mean()).to(self.accelerator.device)
            show_heads = recipe.data.model_labels is not None
            listed.append(terms.InstrumentTerm(weights, tables, kind_weights, show_heads))
        if start and recipe.keep_classes and weights.retention:
            listed.append(terms.RetentionTerm(weights.retention, tables, self._frozen(start)))
        if teacher and weights.distillation:
            if isinstance(self._feed, TaughtFeed):
                listed.append(SoftScoreTerm(weights.distillation))
            else:
                listed.append(terms.DistillationTerm(weights.distillation, teacher.run))
        if weights.features:
            listed.append(self._imitation)
        return listed

    def _frozen(self, network: nn.Module) -> terms.FrozenNetwork:
        network.to(self.accelerator.device)

        def run(images: Tensor, tokens: Tensor | None) -> SegmentationOutput:
            with torch.no_grad(), autocast(self.recipe, self.accelerator):
                return network(images, tokens)

        return run

    def start_epoch(self, epoch: int) -> None:
        if not self._whitening.is_due(epoch):
            return
        self._whitening.choose_masks(self.network, self._feed.store, self.recipe, self.accelerator)
        if self.accelerator.is_main_process:
            save_checkpoint(self._out / BEFORE_WHITENING, self.network, self.description, half=True)

    def losses(self, network: nn.Module, loaded: Any) -> terms.Losses:
        batch = self._feed.batch(loaded)
        with autocast(self.recipe, self.accelerator):
            prediction, losses = self._forward(network, batch.images, batch.tokens)
        step = self._tables.step(batch, prediction)
        for term in self._label_terms:
            losses |= term(step)
        return losses

    def _run_network(
        self, network: nn.Module, images: Tensor, tokens: Tensor | None
    ) -> tuple[terms.Prediction, terms.Losses]:
        output: SegmentationOutput = network(images, tokens)
        assert output.auxiliary is not None
        losses: terms.Losses = {}
        for term in self._feature_terms:
            losses.update(term(output))
        prediction = terms.Prediction(
            output.logits,
            output.auxiliary,
            output.presence,
            output.instruments,
            output.deep_features,
        )
        return prediction, losses

    def validate(self, network: nn.Module) -> dict[str, float]:
        """A little off robustsurg-eval's."""
        return scores_of(self._judge_classes(network), self.plan.alignment)

    def _judge_classes(self, network: nn.Module) -> Array:
        """Settle which classes count as validated. Returns the confusion matrix."""
        plan = self.plan
        batches = self._feed.held_out_batches()
        confusion = confusion_on(batches, plan.alignment, self._frozen(network))
        kinds = self.network.architecture.kinds
        classes = judged(plan.description.classes, confusion, plan.alignment, kinds)
        self.description = plan.description.changed(classes=classes)
        return confusion

    def describe(self, network: nn.Module) -> ModelDescription:
        assert isinstance(network, SegmentationNetwork)
        self._judge_classes(network)
        fit_veto(network, self.plan, self._feed.store, self._feed.plain_batch)
        if not self.recipe.fit_familiarity:
            return self.description
        fitted = fit_familiarity(self._feed.observe(network))
        return self.description.changed(familiarity=fitted)

    def state_dict(self) -> dict[str, Tensor]:
        sums = self._imitation.sums
        return self._whitening.masks | ({} if sums is None else {ADAPTER_KEY: sums})

    def load_state_dict(self, state: dict[str, Tensor]) -> None:
        self._imitation.sums = state.pop(ADAPTER_KEY, None)
        self._whitening.masks = state


def _load_start(
    recipe: SegmentationRecipe, stored: StoredRun | None
) -> tuple[SegmentationNetwork, ModelDescription] | tuple[None, None]:
    """Without classes that it gained after a stored run began, whose new ones have those ids."""
    if not recipe.start_from:
        return None, None
    network, description = load_segmenter(recipe.start_from)
    if not (stored and stored.start_classes):
        return network, description
    description = description.changed(classes=description.classes[: stored.start_classes])
    earlier = SegmentationNetwork(description)
    earlier.inherit(network.state_dict(), [[index] for index in range(stored.start_classes)])
    return earlier.eval(), description


def _fingerprint(recipe: SegmentationRecipe, plan: RunPlan) -> str:
    samples = [sample for source in (*plan.sources, plan.held_out) for sample in source.samples]
    frames = fingerprint_of_frames(samples, plan.check.dataset.labels)
    return fingerprint_of([recipe.data.model_labels], frames)


def _build_network(
    recipe: SegmentationRecipe, plan: RunPlan, start: SegmentationNetwork | None
) -> SegmentationNetwork:
    if start is None:
        is_frozen = plan.description.has_frozen_backbone
        weights = None if is_frozen else fetch_weights(recipe.weights, recipe.model.backbone)
        return SegmentationNetwork(plan.description, weights)
    network = SegmentationNetwork(plan.description)
    network.inherit(start.state_dict(), plan.class_origins)
    return network
