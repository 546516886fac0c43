"""Make the cautious labels that `large` learns from, where a set has no masks of its own.

    python training/large/first_labels.py DATA EARLIER.zip OUT.zip

EARLIER.zip is the archive of release 0.2.0. Only the cores of its regions are believed.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from frame_sets import (
    CLASSES,
    INSTRUMENTS,
    LABEL_HEIGHT,
    SETS,
    TISSUES,
    UNNAMED,
    VALUES,
    FrameSet,
    robustmis_outlines,
)

from robustsurg_deploy.data.model_labels import ModelLabels, write_model_labels
from robustsurg_deploy.data.parts import is_head, kind_of, number_of
from robustsurg_deploy.description.vocabulary import KINDS, SPECIMEN_BAG, TROCAR
from robustsurg_deploy.support.arrays import IGNORE, Array, Image, Mask
from robustsurg_deploy.support.pictures import read_image

MARGIN = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (11, 11))
BELIEVED_ORGANS = ("abdominal_wall", "liver", "fat", "gallbladder")
MAX_SHAFT_SHARE = 0.2  # of a frame; more than that has grown into a trocar's wall
DARK = 25
# The opening of each trocar, model-labelled: its centre and radius, in shares of the frame's width.
OPENINGS = {
    "00003_87659": (0.56, 0.04, 0.17),
    "00011_0": (0.51, 0.385, 0.18),
    "00011_76950": (0.61, 0.06, 0.13),
    "00002_0": (0.53, 0.38, 0.33),
    "00021_0": (0.5, 0.27, 0.08),
}


def trocar_labels(path: Path, image: Image) -> Mask:
    """All of the picture is trocar, but for what shows through its opening."""
    is_lit = cv2.medianBlur(image.max(axis=2), 9) > DARK
    mask = np.where(is_lit, CLASSES.index(TROCAR), IGNORE).astype(np.uint8)
    x, y, radius = (round(share * image.shape[1]) for share in OPENINGS[path.stem])
    return cv2.circle(mask, (x, y), radius, (IGNORE,), cv2.FILLED)


def cores(frames: FrameSet, earlier: ModelLabels, mask: Mask, parts: Mask) -> tuple[Mask, Mask]:
    """The middles of organs, the instruments, and nothing in between."""

    def is_within(names: frozenset[str]) -> Array:
        values = [value for value, each in enumerate(earlier.index.sets) if set(each) <= names]
        return np.isin(mask, values)

    def core(region: Array) -> Array:
        return cv2.erode(region.astype(np.uint8), MARGIN) > 0

    labels = np.full_like(mask, VALUES.of(frames.tissues | frames.instruments))
    labels[core(is_within(TISSUES))] = VALUES.of(frames.tissues)
    if frames.tissues == TISSUES:
        for name in BELIEVED_ORGANS:
            labels[core(mask == CLASSES.index(name))] = CLASSES.index(name)
        if not frames.has_masks:
            labels[core(mask == CLASSES.index(UNNAMED))] = CLASSES.index(UNNAMED)
    if frames.has_masks:
        return labels, parts

    is_instrument = is_within(INSTRUMENTS)
    if frames.name == "m2cai16":
        doubted = is_instrument & ~boxed_instruments(parts)
        labels[cv2.dilate(doubted.astype(np.uint8), MARGIN) > 0] = IGNORE
        is_instrument &= ~doubted
        parts = parts * ~doubted
    is_named = mask < CLASSES.index(TROCAR)
    named = np.where(is_named, mask, VALUES.of(frames.instruments))
    return np.where(is_instrument, named, labels).astype(np.uint8), parts


def boxed_instruments(parts: Mask) -> Array:
    """Those that a person's box vouches for."""
    is_bag = kind_of(parts) == KINDS.index(SPECIMEN_BAG) + 1
    is_shaft = (number_of(parts) > 0) & ~is_head(parts) & ~is_bag
    return (number_of(parts) > 0) & ~(is_shaft & (is_shaft.mean() > MAX_SHAFT_SHARE))


def label_all(data: Path, earlier: ModelLabels) -> Iterator[tuple[str, Mask, Mask]]:
    for frames in SETS:
        for entry, path in frames.frames(data):
            image = read_image(path)
            size = LABEL_HEIGHT, round(image.shape[1] * LABEL_HEIGHT / image.shape[0])
            mask = np.full(size, VALUES.of(frames.tissues | frames.instruments), np.uint8)
            parts = np.zeros(size, np.uint8)
            if frames.name == "trocars":
                mask = trocar_labels(path, cv2.resize(image, size[::-1]))
            elif frames.name == "robustmis":  # its own masks narrow this to one side or the other
                outlined = robustmis_outlines(path)
                mask[:] = VALUES.of(frames.tissues | outlined)
                if TROCAR not in outlined:
                    parts = earlier.read(entry, size)[1]
            elif entry in earlier:
                mask, parts = cores(frames, earlier, *earlier.read(entry, size))
            yield entry, mask, parts


if __name__ == "__main__":
    data_folder, earlier_archive, out = map(Path, sys.argv[1:])
    write_model_labels(out, VALUES.index(), label_all(data_folder, ModelLabels(earlier_archive)))
