"""The sets that a recipe trains on, each read into the labels of one label space."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from robustsurg_deploy.data.check import DataCheck
from robustsurg_deploy.data.datasets import Sample, open_dataset, unlabelled_samples
from robustsurg_deploy.data.model_labels import ModelLabels, entry_name
from robustsurg_deploy.data.parts import pack
from robustsurg_deploy.description.vocabulary import kind_by_name
from robustsurg_deploy.support.arrays import IGNORE, Array, Image, Mask
from robustsurg_deploy.support.errors import InputError
from robustsurg_deploy.support.pictures import read_image
from robustsurg_deploy.training.label_space import PART_SHIFT, LabelSpace
from robustsurg_deploy.training.recipe import Data, ExtraData, UnfamiliarData

Reader = Callable[[Sample], tuple[Image, Array]]  # a frame and its HxW labels


@dataclass(frozen=True)
class Source:
    samples: list[Sample]
    read: Reader
    share: float = 1
    credit: str = ""
    is_familiar: bool = True


def _with_kinds(table: Mask, names: Sequence[str], kinds: Sequence[str]) -> Array:
    """A class that is named for a kind teaches that too."""
    with_kinds = table.astype(np.uint16)
    for index, kind in enumerate(map(kind_by_name, names)):
        if kind in kinds:
            with_kinds[index] |= pack(0, kinds.index(kind), False) << PART_SHIFT
    return with_kinds


def own_source(check: DataCheck, table: Mask, kinds: Sequence[str], share: float) -> Source:
    """The main dataset's training frames."""
    dataset = check.dataset
    with_kinds = _with_kinds(table, dataset.labels.names, kinds)

    def read(sample: Sample) -> tuple[Image, Array]:
        image, mask = check.read(sample)
        return image, with_kinds[mask]

    credit = dataset.labels.credit or dataset.labels.name
    return Source(dataset.subset("train").samples, read, share, credit)


def other_sources(
    settings: Data, root: Path, space: LabelSpace, kinds: Sequence[str] = ()
) -> tuple[list[Source], tuple[str, ...]]:
    """The sets besides the one at `root`, and the kinds of instrument that they label."""
    opinions = ModelLabels(settings.model_labels) if settings.model_labels else None
    sources = [
        _extra_source(extra, root / extra.path, space, opinions, kinds) for extra in settings.extra
    ]
    if settings.unfamiliar:
        sources.append(_unfamiliar_source(settings.unfamiliar, root, space))
    return sources, opinions.index.kinds if opinions else ()


def without_frames(sources: Sequence[Source], patterns: Sequence[str]) -> tuple[Source, ...]:
    """Less the frames whose paths end in one of the patterns, such as `clip7/*`."""
    samples = [sample for source in sources for sample in source.samples]
    left_out: set[Sample] = set()
    for pattern in patterns:
        matches = [sample for sample in samples if sample.image.match(pattern)]
        if not matches:
            raise InputError(f"data.leave_out: no training frame matches '{pattern}'")
        left_out.update(matches)
    kept = []
    for source in sources:
        remaining = [sample for sample in source.samples if sample not in left_out]
        if not remaining:
            raise InputError(f"data.leave_out: leaves no frame of {source.samples[0].image.parent}")
        kept.append(replace(source, samples=remaining))
    return tuple(kept)


def _extra_source(
    extra: ExtraData,
    root: Path,
    space: LabelSpace,
    opinions: ModelLabels | None,
    kinds: Sequence[str],
) -> Source:
    read: Reader
    if extra.has_masks:
        dataset = open_dataset(root, extra.classes)
        if any(sample.split for sample in dataset.samples):
            dataset = dataset.subset("train")
        samples, table = dataset.samples, space.table_for(dataset, extra.merge_into_rest)
        read, credit = dataset.read, dataset.labels.credit or dataset.labels.name
        if extra.labelled_as is None:
            table = _with_kinds(table, dataset.labels.names, kinds)
    else:
        samples, table = unlabelled_samples(root), np.full(256, IGNORE, np.uint8)
        read, credit = _filled_with(IGNORE), ""

    def read_known(sample: Sample) -> tuple[Image, Mask]:
        image, mask = read(sample)
        return image, table[mask]

    if extra.labelled_as is None:
        return Source(samples, read_known, extra.share, credit)
    assert opinions is not None
    names = {sample: entry_name(extra.labelled_as, root, sample.image) for sample in samples}
    if not (samples := [sample for sample in samples if names[sample] in opinions]):
        raise InputError(f"{root}: none of its frames is in the model labels' {extra.labelled_as}")
    sets = [space.ids_of(each, "data.model_labels") for each in opinions.index.sets]
    narrowing = space.narrowing_table(table, sets)

    def read_narrowed(sample: Sample) -> tuple[Image, Array]:
        image, known = read_known(sample)
        opinion, parts = opinions.read(names[sample], image.shape[:2])
        return image, narrowing[known, opinion] | (parts.astype(np.uint16) << PART_SHIFT)

    credit = credit or opinions.index.credits.get(extra.labelled_as, extra.labelled_as)
    return Source(samples, read_narrowed, extra.share, credit)


def _unfamiliar_source(settings: UnfamiliarData, root: Path, space: LabelSpace) -> Source:
    samples = unlabelled_samples(root / settings.path)
    kept = samples[: max(1, round(len(samples) * (1 - settings.held_out)))]
    read = _filled_with(space.background)
    return Source(kept, read, settings.share, settings.credit, is_familiar=False)


def _filled_with(value: int) -> Reader:
    def read(sample: Sample) -> tuple[Image, Mask]:
        image = read_image(sample.image)
        return image, np.full(image.shape[:2], value, np.uint8)

    return read
