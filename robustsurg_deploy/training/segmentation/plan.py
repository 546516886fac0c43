"""What a run will train on and what it will make, worked out before any network is built."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from robustsurg_deploy.data.alignment import Alignment, identity
from robustsurg_deploy.data.check import DataCheck
from robustsurg_deploy.data.provenance import record_frames
from robustsurg_deploy.data.split_files import Split, is_same_split, split_record
from robustsurg_deploy.description.architecture import SegmentationArchitecture
from robustsurg_deploy.description.classes import ClassInfo, describe_classes
from robustsurg_deploy.description.model import NOT_STATED, ModelDescription, SeenFrames
from robustsurg_deploy.description.vocabulary import role_by_name
from robustsurg_deploy.support.arrays import Mask
from robustsurg_deploy.training.label_space import LabelSpace
from robustsurg_deploy.training.recipe import Data, SegmentationRecipe
from robustsurg_deploy.training.segmentation.sources import (
    Source,
    other_sources,
    own_source,
    without_frames,
)
from robustsurg_deploy.training.segmentation.start import (
    StoredRun,
    class_origins,
    kept_architecture,
    scored_samples,
    start_check,
    with_new_classes,
)


@dataclass(frozen=True)
class RunPlan:
    check: DataCheck  # of the main dataset; it gathers faults as the sources are read
    split: Split
    labels: LabelSpace
    sources: tuple[Source, ...]
    held_out: Source  # in the main dataset's own class ids
    alignment: Alignment  # of those ids with the model's
    description: ModelDescription  # before any class is validated by its score
    class_origins: list[list[int]]  # among the start's classes, if there is a start
    may_share_videos: bool  # between splits: asked for, or settled when the run began


@dataclass(frozen=True)
class _Classes:
    labels: LabelSpace
    table: Mask  # from the main dataset's ids to labels
    alignment: Alignment


def plan_run(
    recipe: SegmentationRecipe,
    data: Path,
    start: ModelDescription | None = None,
    stored: StoredRun | None = None,
) -> RunPlan:
    """`start` describes the recipe's `start_from`, and `stored` the run that is resumed."""
    check = start_check(recipe, data, start, stored)
    dataset = check.dataset
    kept = start if recipe.keep_classes else None
    classes = _choose_classes(check, kept, recipe.data)
    kept_kinds = kept.learnt_kinds if kept else ()
    others, labelled_kinds = other_sources(recipe.data, dataset.root, classes.labels, kept_kinds)
    # The instrument outputs exist where something teaches them; untaught, they would drift.
    kinds = kept_kinds or labelled_kinds
    own = own_source(check, classes.table, kinds, recipe.data.own_share)
    sources = without_frames((own, *others), recipe.data.leave_out)
    held_out = Source(scored_samples(dataset, recipe.data), check.read)

    if stored and stored.architecture:
        architecture = stored.architecture
    else:
        architecture = _choose_architecture(recipe, start, check, classes)
        architecture = architecture.model_copy(update={"kinds": kinds})
    class_infos = _describe_classes(classes.labels, kept, recipe.validated)
    keeps_split = stored is not None and is_same_split(dataset, stored.split)
    return RunPlan(
        check=check,
        split=stored.split if stored and keeps_split else split_record(dataset),
        labels=classes.labels,
        sources=sources,
        held_out=held_out,
        alignment=classes.alignment,
        description=_describe(recipe, start, architecture, class_infos, sources, held_out),
        class_origins=class_origins(start, classes.labels, dataset.labels) if start else [],
        may_share_videos=recipe.data.split == "frame" or stored is not None,
    )


def _architecture_of(description: ModelDescription) -> SegmentationArchitecture:
    assert isinstance(description.architecture, SegmentationArchitecture)
    return description.architecture


def _choose_classes(check: DataCheck, kept: ModelDescription | None, settings: Data) -> _Classes:
    """The data's own classes, or else those that are kept and then the data's new ones."""
    dataset, more = check.dataset, settings.more_classes
    if kept is None and not more:
        labels = LabelSpace(dataset.labels.names, dataset.labels.roles)
        return _Classes(labels, np.arange(256, dtype=np.uint8), identity(labels.class_names))
    if kept is None:
        unused = []
        roles = dict(zip(dataset.labels.names, dataset.labels.roles, strict=True))
    else:
        unused = check.unused_classes()
        roles = with_new_classes(kept, dataset.labels, unused)
    for name in more:
        roles.setdefault(name, role_by_name(name))
    labels = LabelSpace(list(roles), list(roles.values()))
    merged = unused if settings.unused_classes == "kept" else []
    return _Classes(labels, labels.table_for(dataset, merged), labels.align(dataset, merged))


def _choose_architecture(
    recipe: SegmentationRecipe, start: ModelDescription | None, check: DataCheck, classes: _Classes
) -> SegmentationArchitecture:
    if start is None or not recipe.keep_architecture:
        return recipe.model
    unused = check.unused_classes()
    data_names = check.dataset.labels.names
    used = {classes.table[index] for index, name in enumerate(data_names) if name not in unused}
    taught = [name for index, name in enumerate(classes.labels.class_names) if index in used]
    return kept_architecture(_architecture_of(start), taught)


def _describe_classes(
    labels: LabelSpace, kept: ModelDescription | None, validated: Sequence[str]
) -> tuple[ClassInfo, ...]:
    needs_no_score = [role == "background" for role in labels.roles]
    classes = list(describe_classes(labels.class_names, labels.roles, needs_no_score))
    if kept:
        classes[: len(kept.classes)] = kept.classes
    for index in labels.ids_of(validated, "validated"):
        classes[index] = classes[index].model_copy(update={"validated": True})
    return tuple(classes)


def _describe(
    recipe: SegmentationRecipe,
    start: ModelDescription | None,
    architecture: SegmentationArchitecture,
    classes: tuple[ClassInfo, ...],
    sources: Sequence[Source],
    held_out: Source,
) -> ModelDescription:
    credits = [source.credit for source in sources if source.credit]
    seen_before = SeenFrames()
    licence = recipe.licence
    if start:
        credits = [*start.training_data, *credits]
        seen_before = start.seen
        licence = start.licence if licence == NOT_STATED else licence
    trained = [sample for source in sources if source.is_familiar for sample in source.samples]
    return ModelDescription(
        name=recipe.name,
        classes=classes,
        input_size=recipe.input_size,
        framing=recipe.framing,
        architecture=architecture,
        training_data=tuple(dict.fromkeys(credits)),
        seen=record_frames(trained, held_out.samples, seen_before),
        licence=licence,
    )
