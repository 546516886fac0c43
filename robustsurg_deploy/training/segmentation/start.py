"""What a run starts from: its split, its classes, and its first weights."""

from collections.abc import Collection, Iterable
from pathlib import Path
from typing import NamedTuple

from robustsurg_deploy.data.alignment import counterparts
from robustsurg_deploy.data.check import DataCheck
from robustsurg_deploy.data.datasets import open_dataset
from robustsurg_deploy.data.labels import LabelSet
from robustsurg_deploy.data.provenance import videos_seen
from robustsurg_deploy.data.splits import Split, apply_split, assign_splits, with_stored_split
from robustsurg_deploy.description.architecture import SegmentationArchitecture
from robustsurg_deploy.description.model import ModelDescription
from robustsurg_deploy.description.vocabulary import Role
from robustsurg_deploy.training.label_space import LabelSpace
from robustsurg_deploy.training.recipe import SegmentationRecipe


class StoredRun(NamedTuple):
    """Of a run that is resumed, since its start and the rules for a split may have changed."""

    architecture: SegmentationArchitecture | None
    split: Split


def start_check(
    recipe: SegmentationRecipe,
    root: Path,
    start: ModelDescription | None = None,
    stored: StoredRun | None = None,
) -> DataCheck:
    """Of the dataset with its splits."""
    data = recipe.data
    by_frame = data.split == "frame"
    dataset = open_dataset(root, data.classes, strict=False)
    marked = apply_split(dataset, stored.split) if stored and not by_frame else None
    if not (marked or by_frame or data.validation_videos):
        marked = with_stored_split(dataset, root)
    if marked:
        return DataCheck(marked)
    trained = videos_seen(dataset, start.seen)[0] if start else set()
    return DataCheck(
        assign_splits(dataset, data.validation_videos, data.validation_share, by_frame, trained)
    )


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
