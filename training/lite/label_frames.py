"""Make labels.zip: the teacher's opinion of each frame, and the parts of its instruments.

    python training/lite/label_frames.py DATA TEACHER HEADS CACHE training/lite/labels.zip

HEADS is what outline_heads.py wrote. CACHE keeps the teacher's answers, which are the slow part.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import torch
from instrument_parts import parts_from_boxes, parts_from_shape

from robustsurg_deploy.data.datasets import open_dataset, training_images
from robustsurg_deploy.data.labels import load_label_set
from robustsurg_deploy.data.model_labels import LabelIndex, entry_name, write_model_labels
from robustsurg_deploy.data.parts import kind_of, number_of
from robustsurg_deploy.description.vocabulary import GRASPER, HOOK, KINDS
from robustsurg_deploy.models.checkpoint import load_segmenter
from robustsurg_deploy.runtime.upsampling import place_in_frame
from robustsurg_deploy.scope.finding import find_scope
from robustsurg_deploy.scope.geometry import Box, Scope
from robustsurg_deploy.scope.inputs import model_input
from robustsurg_deploy.support.arrays import IGNORE, Array, Image, Mask
from robustsurg_deploy.support.pictures import read_image

SETS = {"sages": "sages/train", "glenda": "glenda", "robustmis": "robustmis/train"}
SETS |= {"endoscapes": "endoscapes/train", "m2cai16": "m2cai16/train"}
CREDITS = {
    "sages": "SAGES CVS Challenge 2024 (Alapatt et al. 2025), CC BY-NC 4.0; model-labelled",
    "glenda": "GLENDA (Leibetseder et al. 2020), CC BY-NC 4.0; model-labelled",
    "m2cai16": "m2cai16-tool-locations (Jin et al. 2018) on Cholec80, CC BY-NC-SA 4.0; "
    "model-labelled from its boxes",
    "robustmis": load_label_set("robustmis").credit,
    "endoscapes": load_label_set("endoscapes").credit,
}
TERMS = "Model-labelled masks, CC BY-NC-SA 4.0. They hold no picture; see `credits` for those."

CLASSES = load_label_set("cholecseg8k").names
UNNAMED, INSTRUMENTS = CLASSES.index("background"), [CLASSES.index(GRASPER), CLASSES.index(HOOK)]
TISSUES = [index for index in range(len(CLASSES)) if index not in INSTRUMENTS]
UPPER_ABDOMEN = ("liver", "gallbladder", "cystic_duct", "hepatic_vein", "liver_ligament")
PELVIC_SETS = ("glenda", "robustmis")
# What the teacher may name there. A uterus or an ovary looks to it like bowel or wall.
PELVIC_NAMES = {
    "glenda": ("fat",),
    "robustmis": ("fat", "gastrointestinal_tract", "abdominal_wall"),
}
LABEL_SETS: list[tuple[str, ...]] = [(name,) for name in CLASSES]
LABEL_SETS += [tuple(CLASSES[index] for index in group) for group in (INSTRUMENTS, TISSUES)]
LABEL_SETS += [tuple(name for name in CLASSES if name not in UPPER_ABDOMEN)]
ANY_INSTRUMENT, ANY_TISSUE, ANY_PELVIC = range(len(CLASSES), len(CLASSES) + 3)

TEACHER_SIZE, LABEL_HEIGHT = (252, 350), 216
RIM = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5))
SURE, SURE_IN_PELVIS, SURE_OF_ROLE = 0.6, 0.8, 0.65


@torch.inference_mode()
def teach(teacher: torch.nn.Module, image: Image, scope: Scope, both_ways: bool) -> Array:
    """Kxhxw probabilities over the scope's box."""
    picture = torch.tensor(model_input(image, scope, TEACHER_SIZE)).permute(2, 0, 1)[None] / 255
    with torch.autocast("cpu", enabled=torch.cpu._is_avx512_bf16_supported()):
        answers = [teacher(picture).logits[0].float().softmax(dim=0)]
        if both_ways:
            answers.append(teacher(picture.flip(3)).logits[0].float().softmax(dim=0).flip(2))
    return torch.stack(answers).mean(dim=0).half().numpy()


def over_frame(beliefs: Array, scope: Scope, frame: Array, size: tuple[int, int]) -> Array:
    """HxWxK at `size`, with nothing but background outside the scope's picture."""
    scale = size[0] / len(frame)
    top, left, bottom, right = (round(side * scale) for side in scope.box)
    box = Box(top, left, min(bottom, size[0]), min(right, size[1]))
    planes = [
        place_in_frame(scope.cleared(cv2.resize(plane, box.size[::-1])), box, size)
        for plane in beliefs.astype(np.float32)
    ]
    planes[UNNAMED] = planes[UNNAMED] + (1 - np.sum(planes, axis=0)).clip(0)
    return np.dstack(planes)


def tissue_labels(name: str, beliefs: Array) -> Mask:
    """What each pixel is, if it is tissue."""
    beliefs = beliefs.copy()
    beliefs[..., INSTRUMENTS] = 0
    best, belief = beliefs.argmax(axis=2), beliefs.max(axis=2) / beliefs.sum(axis=2).clip(1e-6)
    if name not in PELVIC_SETS:
        return np.where(belief > SURE, best, ANY_TISSUE).astype(np.uint8)
    is_named = np.isin(best, [CLASSES.index(each) for each in PELVIC_NAMES[name]])
    return np.where(is_named & (belief > SURE_IN_PELVIS), best, UNNAMED).astype(np.uint8)


def label(
    name: str, beliefs: Array, known: Mask | None, boxes: Array, heads: Array
) -> tuple[Mask, Mask]:
    """`known` is where the set's own masks have an instrument; `heads` outline its `boxes`."""
    instrument = beliefs[..., INSTRUMENTS].sum(axis=2) if known is None else known.astype(float)
    mask = tissue_labels(name, beliefs)
    mask[instrument > 1 - SURE_OF_ROLE] = ANY_PELVIC if name in PELVIC_SETS else IGNORE
    # The teacher takes many hooks for graspers, so it names neither where hooks are common.
    named = INSTRUMENTS[0] if name in PELVIC_SETS else ANY_INSTRUMENT
    mask = np.where(instrument > SURE_OF_ROLE, named, mask).astype(np.uint8)
    if not len(boxes):
        return mask, parts_from_shape(instrument > 0.5, beliefs[..., UNNAMED] > 0.99)
    parts = parts_from_boxes(instrument > 0.5, boxes, heads)
    mask[number_of(parts) > 0] = INSTRUMENTS[0]
    mask[kind_of(parts) == KINDS.index(HOOK) + 1] = INSTRUMENTS[1]
    return mask, parts


def without_rims(mask: Mask) -> Mask:
    """The teacher's instruments are a little too wide, so their rims are left unlabelled."""
    is_instrument = np.isin(mask, [*INSTRUMENTS, ANY_INSTRUMENT])
    core = cv2.erode(is_instrument.astype(np.uint8), RIM)
    return np.where(is_instrument & (core == 0), IGNORE, mask).astype(np.uint8)


def label_all(
    data: Path, teacher: Path, heads: Path, cache: Path
) -> Iterator[tuple[str, Mask, Mask]]:
    network = load_segmenter(teacher)[0]
    for name, folder in SETS.items():
        root = data / folder
        dataset = open_dataset(root) if name in ("robustmis", "endoscapes") else None
        masks = {sample.image: sample.mask for sample in dataset.samples} if dataset else {}
        for path in training_images(root):
            image, entry = read_image(path), entry_name(name, root, path)
            scope, stored = find_scope(image), (cache / entry).with_suffix(".npy")
            if not stored.exists():
                stored.parent.mkdir(parents=True, exist_ok=True)
                np.save(stored, teach(network, image, scope, both_ways=name == "sages"))
            size = LABEL_HEIGHT, round(image.shape[1] * LABEL_HEIGHT / image.shape[0])
            known, boxes, outlines = None, np.zeros((0, 5)), np.zeros(0)
            if dataset and (mask := masks[path]):
                is_tool = dataset.labels.read_mask(mask) == dataset.labels.roles.index("instrument")
                known = cv2.resize(
                    is_tool.astype(np.uint8), size[::-1], interpolation=cv2.INTER_AREA
                )
            if name == "m2cai16":
                boxes = np.loadtxt(root / "labels" / f"{path.stem}.txt", ndmin=2)
                outlines = np.load(heads / f"{path.stem}.npz")["logits"]
            beliefs = over_frame(np.load(stored), scope, image, size)
            opinion, parts = label(name, beliefs, known, boxes, outlines)
            yield entry, without_rims(opinion) if known is None else opinion, parts


if __name__ == "__main__":
    *inputs, out = map(Path, sys.argv[1:])
    index = LabelIndex(terms=TERMS, sets=tuple(LABEL_SETS), kinds=KINDS, credits=CREDITS)
    write_model_labels(out, index, label_all(*inputs))
