"""Label every training frame with `large`, for `lite` to learn from.

    python training/large/label_frames.py DATA CHECKPOINT FEATURES FIRST_LABELS.zip OUT.zip

FEATURES is the cache that trained it. A set's own masks, and people's boxes, always win.
"""

import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import torch
from frame_sets import CLASSES, LABEL_HEIGHT, SETS, UNNAMED, VALUES, FrameSet, robustmis_outlines
from instrument_parts import parts_from_heads, parts_from_votes
from torch.utils.data import default_collate

from robustsurg_deploy.data.datasets import open_dataset
from robustsurg_deploy.data.model_labels import ModelLabels, write_model_labels
from robustsurg_deploy.data.parts import is_head, kind_of
from robustsurg_deploy.description.vocabulary import GRASPER, HOOK, KINDS, TROCAR
from robustsurg_deploy.models.checkpoint import load_segmenter
from robustsurg_deploy.models.segmentation import demote_absent
from robustsurg_deploy.scope.finding import find_scope
from robustsurg_deploy.scope.geometry import Box, Scope
from robustsurg_deploy.scope.inputs import model_input
from robustsurg_deploy.support.arrays import IGNORE, Array, Image, Mask, Size
from robustsurg_deploy.support.pictures import read_image
from robustsurg_deploy.training.features.cache import FeatureCache, read_entry

SURE = 0.6  # of a class, among the tissues
SURE_OF_ROLE = 0.6  # of instrument, trocar or tissue
SPECK = 5  # pixels; a majority vote over this window keeps the archive small
RIM = 3  # pixels; the teacher's outlines of instruments lie about half this far outside them
INSTRUMENT_IDS = [CLASSES.index(GRASPER), CLASSES.index(HOOK)]
TROCAR_ID = CLASSES.index(TROCAR)


@dataclass(frozen=True)
class Opinion:
    """The teacher's answers over the whole frame, at the labels' size, with channels last."""

    beliefs: Array
    kinds: Array  # logits
    heat: Array
    votes: Array  # (x, y) of the head that each pixel points to, in pixels


class Teacher:
    def __init__(self, checkpoint: Path, features: Path) -> None:
        self._network, description = load_segmenter(checkpoint)
        self._size = description.input_size
        self._cache = FeatureCache(features, description, torch.device("cpu"))

    @torch.no_grad()
    def __call__(self, image: Image, size: Size) -> Opinion:
        """Without the veto: the kind of operation is known."""
        scope = find_scope(image)
        picture = torch.tensor(model_input(image, scope, self._size))
        entry = default_collate([read_entry(self._cache.add(picture))])
        output = self._network(entry.images(), entry.tokens())
        box = _scaled_box(scope, size, size[0] / len(image))

        def over_box(values: torch.Tensor) -> Array:
            resized = torch.nn.functional.interpolate(values, box.size, mode="bilinear")
            return resized[0].permute(1, 2, 0).numpy()

        def over_frame(values: Array) -> Array:
            margins = (box.top, size[0] - box.bottom), (box.left, size[1] - box.right), (0, 0)
            return np.pad(values, margins)

        logits = torch.from_numpy(over_box(demote_absent(output.logits)))
        is_picture = scope.cleared(np.ones(box.size, np.uint8))[..., None]
        beliefs = over_frame(logits.softmax(dim=2).numpy() * is_picture)
        beliefs[..., CLASSES.index(UNNAMED)] += (1 - beliefs.sum(axis=2)).clip(0)
        kinds, heads, offsets = (over_box(each) for each in output.instruments)
        steps = over_frame(offsets * box.size[::-1])
        votes = np.indices(size)[::-1].transpose(1, 2, 0) + steps
        heat = over_frame(1 / (1 + np.exp(-heads)))[..., 0]
        return Opinion(beliefs, over_frame(kinds), heat, votes)


def _scaled_box(scope: Scope, size: Size, scale: float) -> Box:
    top, left, bottom, right = scope.box.scaled(scale)
    return Box(top, left, min(bottom, size[0]), min(right, size[1]))


def tissue_labels(frames: FrameSet, beliefs: Array) -> Mask:
    """What each pixel is, if it is tissue. What cannot occur in this operation has no name."""
    tissues = np.zeros_like(beliefs)
    for index, name in enumerate(CLASSES):
        if index not in (*INSTRUMENT_IDS, TROCAR_ID):
            tissues[..., index if name in frames.tissues else 0] += beliefs[..., index]
    tissues = cv2.blur(tissues, (SPECK, SPECK))
    is_sure = tissues.max(axis=2) > SURE * tissues.sum(axis=2)
    return np.where(is_sure, tissues.argmax(axis=2), VALUES.of(frames.tissues)).astype(np.uint8)


def with_instruments(
    frames: FrameSet, mask: Mask, is_instrument: Array, parts: Mask
) -> tuple[Mask, Mask]:
    kinds = kind_of(parts).astype(int) - 1
    named = np.full_like(mask, VALUES.of(frames.instruments))
    named[kinds >= 0] = CLASSES.index(GRASPER)
    if HOOK in frames.instruments:
        named[kinds == KINDS.index(HOOK)] = CLASSES.index(HOOK)
    return np.where(is_instrument, named, mask), parts * is_instrument


def rim_of(region: Array) -> Array:
    """The pixels just inside its outline. A thin part keeps the inner half of its width."""
    depth = cv2.distanceTransform(region.astype(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    half_width = cv2.dilate(depth, np.ones((2 * RIM + 1, 2 * RIM + 1), np.uint8))
    return region & (depth <= np.minimum(RIM, half_width / 2))


def label_unmasked(frames: FrameSet, opinion: Opinion, heads: Mask | None) -> tuple[Mask, Mask]:
    """`heads` are the parts that come from people's boxes, if the set has those."""
    instrument = opinion.beliefs[..., INSTRUMENT_IDS].sum(axis=2)
    trocar = opinion.beliefs[..., TROCAR_ID]
    mask = tissue_labels(frames, opinion.beliefs)
    mask[instrument + trocar > 1 - SURE_OF_ROLE] = IGNORE
    mask[trocar > SURE_OF_ROLE] = TROCAR_ID
    is_instrument = instrument > SURE_OF_ROLE
    if heads is None:
        parts = parts_from_votes(
            is_instrument, opinion.heat, opinion.votes, _kinds(frames, opinion)
        )
    else:
        is_instrument |= heads > 0
        parts = parts_from_heads(is_instrument, heads, opinion.votes)
    mask, parts = with_instruments(frames, mask, is_instrument, parts)
    mask[rim_of(is_instrument)] = VALUES.of(frames.tissues | frames.instruments)
    return mask, parts


def label_masked(
    frames: FrameSet, path: Path, opinion: Opinion, is_outlined: Array
) -> tuple[Mask, Mask]:
    """The set's own masks narrow these labels again, at their own finer size."""
    mask = tissue_labels(frames, opinion.beliefs)
    is_instrument = is_outlined
    if frames.name == "robustmis" and TROCAR in (outlines := robustmis_outlines(path)):
        mask[is_outlined] = VALUES.of(outlines)
        is_instrument = np.zeros_like(is_outlined)
    parts = parts_from_votes(is_instrument, opinion.heat, opinion.votes, _kinds(frames, opinion))
    return with_instruments(frames, mask, is_instrument, parts)


def _kinds(frames: FrameSet, opinion: Opinion) -> Array | None:
    """Other operations have kinds that the teacher never met, so it names none there."""
    return opinion.kinds if "gallbladder" in frames.tissues else None


def outlined_instruments(root: Path) -> dict[Path, Array]:
    dataset = open_dataset(root)
    instrument = dataset.labels.roles.index("instrument")
    return {sample.image: dataset.read(sample)[1] == instrument for sample in dataset.samples}


def label_all(data: Path, teacher: Teacher, first: ModelLabels) -> Iterator[tuple[str, Mask, Mask]]:
    for frames in SETS:
        outlines = outlined_instruments(data / frames.folder) if frames.has_masks else {}
        for entry, path in frames.frames(data):
            image = read_image(path)
            size = LABEL_HEIGHT, round(image.shape[1] * LABEL_HEIGHT / image.shape[0])
            first_mask, first_parts = first.read(entry, size)
            if frames.name == "trocars":
                yield entry, first_mask, first_parts
                continue
            opinion = teacher(image, size)
            if frames.has_masks:
                outlined = outlines[path].astype(np.float32)
                is_outlined = cv2.resize(outlined, size[::-1], interpolation=cv2.INTER_AREA) > 0.2
                yield entry, *label_masked(frames, path, opinion, is_outlined)
            else:
                heads = first_parts * is_head(first_parts) if frames.name == "m2cai16" else None
                yield entry, *label_unmasked(frames, opinion, heads)


if __name__ == "__main__":
    data_folder, checkpoint_file, cache, first_labels, out = map(Path, sys.argv[1:])
    labelled = label_all(data_folder, Teacher(checkpoint_file, cache), ModelLabels(first_labels))
    write_model_labels(out, VALUES.index(), labelled)
