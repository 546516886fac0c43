"""Paint a result over its frame."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from robustsurg_deploy.arrays import Image, Mask
from robustsurg_deploy.description import ModelDescription
from robustsurg_deploy.drawing import captions
from robustsurg_deploy.errors import InputError, SettingError
from robustsurg_deploy.runtime.result import Result
from robustsurg_deploy.vocabulary import plain

UNFAMILIAR = "Unfamiliar footage: do not trust this overlay"
BLANKED = "Unfamiliar footage: frame blanked"


@dataclass(frozen=True)
class OverlayStyle:
    # Names, "instruments", "anatomy" or "all"; by default the validated classes.
    classes: tuple[str, ...] | None = None
    opacity: float = 0.35
    outlines: bool = True
    legend: bool = True
    side_by_side: bool = False
    min_confidence: float = 0.5  # less certain pixels stay unpainted
    blank_unfamiliar: bool = False
    caption: str | None = None

    def __post_init__(self) -> None:
        for name in "opacity", "min_confidence":
            if not 0 <= getattr(self, name) <= 1:
                raise SettingError(f"{name} must be from 0 to 1, not {getattr(self, name)}")


def shown_class_ids(description: ModelDescription, wanted: Sequence[str] | None) -> list[int]:
    """`wanted` holds names of classes or of groups. A class's own name comes first."""
    classes = description.classes
    anatomy, instruments = description.class_ids("anatomy"), description.class_ids("instrument")
    groups = {
        "instruments": [index for index in instruments if classes[index].validated],
        "anatomy": [index for index in anatomy if classes[index].validated],
        "all": anatomy + instruments,
    }
    if wanted is None:
        return sorted(groups["instruments"] + groups["anatomy"])
    choices = groups | {plain(info.name): [index] for index, info in enumerate(classes)}
    for name in wanted:
        if plain(name) not in choices:
            known = ", ".join([*groups, *description.class_names])
            raise InputError(f"unknown class '{name}'; choose from {known}")
    return sorted({index for name in wanted for index in choices[plain(name)]})


class Overlay:
    def __init__(self, description: ModelDescription, style: OverlayStyle | None = None) -> None:
        self.style = style = style or OverlayStyle()
        if style.blank_unfamiliar and not description.familiarity:
            raise InputError(
                f"{description.name} has no familiarity tests, so it can blank nothing"
            )
        self.class_ids = shown_class_ids(description, style.classes)
        shown = [description.classes[index] for index in self.class_ids]
        self._legend = tuple((captions.class_title(info), info.colour) for info in shown)
        # Painted classes are renumbered from 1; 0 is unpainted.
        self._slots = np.zeros(256, np.uint8)
        self._slots[self.class_ids] = range(1, len(shown) + 1)
        self._colours = np.zeros((256, 1, 3), np.uint8)
        for slot, info in enumerate(shown, start=1):
            self._colours[slot] = info.colour

    def __call__(self, result: Result) -> Image:
        """A new RGB image; the frame is left as it is."""
        style, frame = self.style, result.frame
        is_unfamiliar = result.familiar is False
        is_blank = is_unfamiliar and style.blank_unfamiliar
        if is_blank:
            frame = np.zeros_like(frame)
        image = frame.copy()
        if not is_blank:
            self._paint(result.box.crop(image), self._painted_slots(result))
        if style.legend and self._legend:
            captions.draw_legend(image, self._legend)
        notes = [style.caption] if style.caption else []
        captions.draw_notes(image, notes + [BLANKED if is_blank else UNFAMILIAR] * is_unfamiliar)
        return np.hstack([frame, image]) if style.side_by_side else image

    def _painted_slots(self, result: Result) -> Mask:
        slots = cv2.LUT(result.box.crop(result.mask), self._slots)
        if self.style.min_confidence:
            coarse = (255 * result.coarse_confidence).astype(np.uint8)
            confidence = cv2.resize(coarse, result.box.size[::-1])
            slots *= confidence >= int(255 * self.style.min_confidence)
        return slots

    def _paint(self, picture: Image, slots: Mask) -> None:
        colours = cv2.applyColorMap(slots, self._colours)
        opacity = self.style.opacity
        cv2.copyTo(cv2.addWeighted(picture, 1 - opacity, colours, opacity, 0), slots, picture)
        if self.style.outlines:
            side = 2 * max(1, round(len(picture) / 600)) + 1
            edges = cv2.morphologyEx(slots, cv2.MORPH_GRADIENT, np.ones((side, side), np.uint8))
            cv2.copyTo(colours, cv2.min(edges, slots), picture)
