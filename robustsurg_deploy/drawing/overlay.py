"""Paint a result over its frame."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from robustsurg_deploy.description.model import ModelDescription
from robustsurg_deploy.description.vocabulary import kind_colour, plain
from robustsurg_deploy.drawing import captions
from robustsurg_deploy.drawing.canvas import Canvas
from robustsurg_deploy.drawing.markers import draw_markers
from robustsurg_deploy.runtime.instruments.instrument import Detection
from robustsurg_deploy.runtime.result import Result
from robustsurg_deploy.support.arrays import Array, Image, Mask, Size
from robustsurg_deploy.support.errors import InputError, SettingError
from robustsurg_deploy.video.frame import Frame, YuvFrame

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
    labels: bool = True  # each instrument's name, beside its tip
    tips: bool = True  # False draws neither tips, names nor trails
    trails: bool = False

    def __post_init__(self) -> None:
        for name in "opacity", "min_confidence":
            if not 0 <= getattr(self, name) <= 1:
                raise SettingError(f"{name} must be from 0 to 1, not {getattr(self, name)}")


def shown_class_ids(description: ModelDescription, wanted: Sequence[str] | None) -> list[int]:
    """`wanted` holds names of classes or of groups. A class's own name comes first."""
    classes = description.classes
    anatomy = description.class_ids("anatomy")
    instruments = description.class_ids("instrument")
    equipment = description.class_ids("equipment")
    groups = {
        "instruments": [index for index in instruments if classes[index].validated],
        "anatomy": [index for index in anatomy if classes[index].validated],
        "all": anatomy + instruments + equipment,
    }
    if wanted is None:
        return sorted(index for index in groups["all"] if classes[index].validated)
    choices = groups | {plain(info.name): [index] for index, info in enumerate(classes)}
    for name in wanted:
        if plain(name) not in choices:
            known = ", ".join([*groups, *description.class_names])
            raise InputError(f"unknown class '{name}'; choose from {known}")
    return sorted({index for name in wanted for index in choices[plain(name)]})


class Overlay:
    def __init__(self, description: ModelDescription, style: OverlayStyle | None = None) -> None:
        style = style or OverlayStyle()
        self.style = style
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
        frame = np.zeros_like(result.frame) if self._blanks(result) else result.frame
        image = frame.copy()
        self._draw(Canvas(image), result)
        return np.hstack([frame, image]) if self.style.side_by_side else image

    def video_frame(self, result: Result) -> Frame:
        """The same for an encoder. A frame that came as planes is painted in them."""
        frame = result.source
        if not isinstance(frame, YuvFrame) or self.style.side_by_side or self._blanks(result):
            return frame.with_picture(self(result))
        painted = frame.planes.copy()
        self._draw(Canvas(painted), result)
        return frame.with_picture(painted)

    def _blanks(self, result: Result) -> bool:
        return result.familiar is False and self.style.blank_unfamiliar

    def _draw(self, canvas: Canvas, result: Result) -> None:
        style = self.style
        notes = [self.style.caption] if self.style.caption else []
        if not self._blanks(result):
            detections = result.instruments.detections
            shown = [each for each in detections if each.class_id in self.class_ids]
            size = result.box.scaled(1 / canvas.reduction).size
            slots, colours = self._painted_slots(result, shown, size)
            edges = _edges(slots) if style.outlines else None
            canvas.paint(result.box, slots, edges, colours, style.opacity)
            if style.tips and result.familiar is not False:
                draw_markers(canvas, shown, style.labels, style.trails)
        if style.legend:
            captions.draw_legend(canvas, self._legend)
        if result.familiar is False:
            notes.append(BLANKED if style.blank_unfamiliar else UNFAMILIAR)
        captions.draw_notes(canvas, notes)

    def _painted_slots(
        self, result: Result, instruments: list[Detection], size: Size
    ) -> tuple[Mask, Array]:
        """Each pixel's slot, and the slots' colours. The last slots are the instruments'."""
        mask = result.mask_inside(size)
        colours = self._colours.copy()
        slots = cv2.LUT(mask, self._slots)
        if self.style.min_confidence:
            coarse = (255 * result.coarse_confidence).astype(np.uint8)
            least = int(255 * self.style.min_confidence) - 1
            is_sure = cv2.threshold(cv2.resize(coarse, size[::-1]), least, 255, cv2.THRESH_BINARY)
            slots = cv2.bitwise_and(slots, is_sure[1])
        if instruments:
            own_slots = np.zeros(256, np.uint8)
            for slot, each in enumerate(instruments, start=256 - len(instruments)):
                own_slots[each.number] = slot
                colours[slot] = kind_colour(each.name)
            slots = cv2.max(slots, result.instruments.instance_map.over(mask, own_slots))
        return slots, colours


def _edges(slots: Mask) -> Mask:
    side = 2 * max(1, round(len(slots) / 600)) + 1
    return cv2.min(
        cv2.morphologyEx(slots, cv2.MORPH_GRADIENT, np.ones((side, side), np.uint8)), slots
    )
