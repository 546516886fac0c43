"""A cleaned frame with its overlay."""

from robustsurg_deploy.drawing import captions
from robustsurg_deploy.drawing.canvas import Canvas
from robustsurg_deploy.drawing.overlay import UNFAMILIAR, Overlay, OverlayStyle
from robustsurg_deploy.runtime.segmenter import Segmenter
from robustsurg_deploy.sharing.video.blacking import Blacker
from robustsurg_deploy.video.frame import Frame, YuvFrame


class Painter:
    """The model sees the frame as it was, since it takes a black box for an instrument.

    The black goes over the paint, so no outline traces what is hidden. The legend comes last.
    """

    def __init__(self, segmenter: Segmenter, blacker: Blacker) -> None:
        self._session = segmenter.session()
        self._overlay = Overlay(segmenter.description, OverlayStyle(legend=False))
        self._blacker = blacker

    def __call__(self, frame: Frame, position: int) -> Frame:
        result = self._session.take(frame)
        cleaned = self._blacker(self._overlay.video_frame(result), position)
        canvas = Canvas(cleaned.planes if isinstance(cleaned, YuvFrame) else cleaned.pixels)
        least = self._overlay.style.min_confidence
        shown = [each for each in result.instruments.detections if each.confidence >= least]
        captions.draw_legend(canvas, self._overlay.legend(shown))
        captions.draw_notes(canvas, [UNFAMILIAR] if result.familiar is False else [])
        return cleaned
