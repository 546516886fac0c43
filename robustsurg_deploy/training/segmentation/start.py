"""What a run starts from: its split, its classes, and its first weights."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from robustsurg_deploy.data.alignment import counterparts
from robustsurg_deploy.data.check import DataCheck
from robustsurg_deploy.data.datasets import Dataset, Sample, open_dataset
from robustsurg_deploy.data.grouping import with_links
from robustsurg_deploy.data.labels import LabelSet
from robustsurg_deploy.data.layouts.yolo import BoxDataset
from robustsurg_deploy.data.provenance import videos_seen
from robustsurg_deploy.data.split_files import Split, apply_split, videos_named, with_stored_split
from robustsurg_deploy.data.splits import assign_splits
from robustsurg_deploy.description.architecture import SegmentationArchitecture
from robustsurg_deploy.description.model import ModelDescription
from robustsurg_deploy.description.vocabulary import Role, same_name
from robustsurg_deploy.support.arrays import evenly_chosen
from robustsurg_deploy.support.errors import InputError
from robustsurg_deploy.training.label_space import LabelSpace
from robustsurg_deploy.training.recipe import Data, SegmentationRecipe

MAX_SCORED_TRAINING_FRAMES = 100


class StoredRun(NamedTuple):
    """Of a run that is resumed, since its start and the rules for a split may have changed."""

    architecture: SegmentationArchitecture | None
    split: Split
    start_classes: int | None  # how many its start had, if that has gained more since


def start_check(
    recipe: SegmentationRecipe,
    root: Path,
    start: ModelDescription | None = None,
    stored: StoredRun | None = None,
) -> DataCheck:
    """Of the dataset with its splits."""
    data = recipe.data
    by_frame = data.split == "frame"
    dataset = _with_roles(open_dataset(root, data.classes, strict=False), data.roles)
    if isinstance(dataset, BoxDataset):  # before a fault of its split could hide this
        raise InputError(f"{root}: has boxes and no outlines, so it can only be scored")
    if not by_frame:
        dataset = with_links(dataset, is_split_given=bool(data.validation_videos))
    if data.split == "none":
        return DataCheck(_without_validation(with_stored_split(dataset, root) or dataset))
    marked = apply_split(dataset, stored.split) if stored and not by_frame else None
    if not (marked or by_frame or data.validation_videos):
        marked = with_stored_split(dataset, root)
    if marked:
        return DataCheck(marked)
    trained = videos_seen(dataset, start.seen)[0] if start else set()
    named = videos_named(dataset, data.validation_videos)
    return DataCheck(assign_splits(dataset, named, data.validation_share, by_frame, trained))


def _with_roles(dataset: Dataset, roles: Mapping[str, Role]) -> Dataset:
    classes = dict(dataset.labels.classes)
    for wanted, role in roles.items():
        name = next((name for name in classes if same_name(name, wanted)), None)
        if name is None:
            raise InputError(f"{dataset.root}: has no class '{wanted}': {', '.join(classes)}")
        classes[name] = classes[name].model_copy(update={"role": role})
    return replace(dataset, labels=dataset.labels.model_copy(update={"classes": classes}))


def _without_validation(dataset: Dataset) -> Dataset:
    """Test frames still never train."""
    samples = [s if s.split == "test" else replace(s, split="train") for s in dataset.samples]
    return replace(dataset, samples=samples)


def scored_samples(dataset: Dataset, settings: Data) -> list[Sample]:
    """Those that are held out, or some training frames if none is."""
    if settings.split == "none":
        return evenly_chosen(dataset.subset("train").samples, MAX_SCORED_TRAINING_FRAMES)
    return dataset.subset("val").samples


def with_new_classes(
    start: ModelDescription, labels: LabelSet, unused: Collection[str]
) -> dict[str, Role]:
    """The start's classes, and then those of the data's that have no counterpart among them."""
    matched = counterparts(labels, start.class_names, start.roles)
    new = {
        name: role
        for name, role in zip(labels.names, labels.roles, strict=True)
        if not (
            matched[name] or name in unused or role == "background" or labels.classes[name].rest
        )
    }
    return dict(zip(start.class_names, start.roles, strict=True)) | new


def kept_architecture(
    start: SegmentationArchitecture, taught: Iterable[str]
) -> SegmentationArchitecture:
    """Training does not see a veto, so it must not overrule the classes that labels teach."""
    if start.veto and set(taught) & set(start.veto.classes):
        return start.model_copy(update={"veto": None})
    return start


def class_origins(start: ModelDescription, space: LabelSpace, labels: LabelSet) -> list[list[int]]:
    """For each class, those of the start's that its first weights come from."""
    matched = counterparts(labels, start.class_names, start.roles)
    return [
        [start.class_names.index(name)]
        if name in start.class_names
        else sorted(matched.get(name) or start.class_ids(role))
        for name, role in zip(space.class_names, space.roles, strict=True)
    ]
