"""Paint a result over its frame."""

from dataclasses import dataclass

import cv2
import numpy as np

from robustsurg_deploy.description.model import ModelDescription
from robustsurg_deploy.description.views import View
from robustsurg_deploy.description.vocabulary import UNKNOWN_KIND, kind_colour
from robustsurg_deploy.drawing import captions
from robustsurg_deploy.drawing.canvas import Canvas
from robustsurg_deploy.drawing.markers import draw_markers
from robustsurg_deploy.drawing.paints import chosen_paints
from robustsurg_deploy.runtime.instruments.instrument import Detection
from robustsurg_deploy.runtime.result import Result
from robustsurg_deploy.support.arrays import Array, Image, Mask, Size
from robustsurg_deploy.support.errors import InputError, SettingError
from robustsurg_deploy.video.frame import Frame, YuvFrame

UNFAMILIAR = "Unfamiliar footage: do not trust this overlay"
BLANKED = "Unfamiliar footage: frame blanked"
NOT_PAINTED: dict[View | None, str] = {
    "trocar": "In a trocar: not painted",
    "outside": "Seems to be outside the body: not painted",
    "blank": "No picture: not painted",
}
HIDDEN = 255  # the slot of an instrument that is not to be shown


@dataclass(frozen=True)
class OverlayStyle:
    # Names of classes or kinds, "instruments", "anatomy" or "all"; by default the validated ones.
    classes: tuple[str, ...] | None = None
    opacity: float = 0.35
    outlines: bool = True
    legend: bool = True
    side_by_side: bool = False
    min_confidence: float = 0.5  # less certain pixels and instruments stay unpainted
    blank_unfamiliar: bool = False
    caption: str | None = None
    labels: bool = True  # each instrument's name, beside its tip
    tips: bool = True  # False draws neither tips, names nor trails
    trails: bool = False

    def __post_init__(self) -> None:
        for name in "opacity", "min_confidence":
            if not 0 <= getattr(self, name) <= 1:
                raise SettingError(f"{name} must be from 0 to 1, not {getattr(self, name)}")


class Overlay:
    def __init__(
        self,
        description: ModelDescription,
        style: OverlayStyle | None = None,
        *,
        numbered: bool = False,
    ) -> None:
        """`numbered` puts each track's number after its name."""
        style = style or OverlayStyle()
        self.style = style
        self._numbered = numbered
        if style.blank_unfamiliar and not description.familiarity:
            raise InputError(
                f"{description.name} has no familiarity tests, so it can blank nothing"
            )
        paints = chosen_paints(description, style.classes)
        self._legend = tuple(
            (captions.class_title(paint.info), paint.info.colour)
            for paint in paints
            if paint.info.role != "instrument"
        )
        # Each paint has a slot, from 1; 0 is unpainted.
        self._class_slots = np.zeros(256, np.uint8)
        self._colours = np.zeros((256, 1, 3), np.uint8)
        for slot, paint in enumerate(paints, start=1):
            self._class_slots[list(paint.class_ids)] = slot
            self._colours[slot] = paint.info.colour
        self._kinds = {paint.info.name for paint in paints if paint.info.role == "instrument"}
        self._all_kinds = set(description.kinds)
        of_kinds = {description.class_of_kind(kind) for kind in self._kinds}
        self.class_ids = [  # those of which anything is painted
            index
            for index in range(len(description.classes))
            if self._class_slots[index] or index in of_kinds
        ]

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

    def shows_kind(self, name: str) -> bool:
        """A name that a person gave, and the model lacks, goes with the unknown ones."""
        return (name if name in self._all_kinds else UNKNOWN_KIND) in self._kinds

    def legend(self, instruments: list[Detection]) -> captions.Entries:
        """The classes, and then the kinds in view, since all the kinds would take much room."""
        names = sorted({each.name for each in instruments if each.is_settled})
        return self._legend + tuple((name.replace("_", " "), kind_colour(name)) for name in names)

    def _blanks(self, result: Result) -> bool:
        is_unfamiliar = result.familiar is False or result.view in ("outside", "blank")
        return is_unfamiliar and self.style.blank_unfamiliar

    def _draw(self, canvas: Canvas, result: Result) -> None:
        style = self.style
        notes = [self.style.caption] if self.style.caption else []
        shown: list[Detection] = []
        if result.is_inside and not self._blanks(result):
            shown = [
                each
                for each in result.instruments.detections
                if self.shows_kind(each.name) and each.confidence >= style.min_confidence
            ]
            size = result.box.scaled(1 / canvas.reduction).size
            slots, colours = self._painted_slots(result, shown, size)
            edges = _edges(slots) if style.outlines else None
            canvas.paint(result.box, slots, edges, colours, style.opacity)
            if style.tips and result.familiar is not False:
                draw_markers(canvas, shown, style.labels, style.trails, self._numbered)
        if style.legend:
            captions.draw_legend(canvas, self.legend(shown))
        if self._blanks(result):
            notes.append(BLANKED)
        elif not result.is_inside:
            notes.append(NOT_PAINTED[result.view])
        elif result.familiar is False:
            notes.append(UNFAMILIAR)
        captions.draw_notes(canvas, notes)

    def _painted_slots(
        self, result: Result, shown: list[Detection], size: Size
    ) -> tuple[Mask, Array]:
        """Each pixel's slot, and the slots' colours. The last slots are the instruments'."""
        mask = result.mask_inside(size)
        colours = self._colours.copy()
        slots = cv2.LUT(mask, self._class_slots)
        if detections := result.instruments.detections:
            own_slots = np.zeros(256, np.uint8)
            own_slots[[each.number for each in detections]] = HIDDEN
            for slot, each in enumerate(shown, start=HIDDEN - len(shown)):
                own_slots[each.number] = slot
                colours[slot] = kind_colour(each.name)
            slots = cv2.max(slots, result.instruments.instance_map.over(mask, own_slots))
            if len(shown) < len(detections):
                slots[slots == HIDDEN] = 0
        if self.style.min_confidence:
            coarse = (255 * result.coarse_confidence).astype(np.uint8)
            least = int(255 * self.style.min_confidence) - 1
            is_sure = cv2.threshold(cv2.resize(coarse, size[::-1]), least, 255, cv2.THRESH_BINARY)
            slots = cv2.bitwise_and(slots, is_sure[1])
        return slots, colours


def _edges(slots: Mask) -> Mask:
    side = 2 * max(1, round(len(slots) / 600)) + 1
    return cv2.min(
        cv2.morphologyEx(slots, cv2.MORPH_GRADIENT, np.ones((side, side), np.uint8)), slots
    )
