"""Find the track that was clicked in the review, and rename, merge or drop it."""

from typing import Any

import numpy as np
from fastapi import APIRouter

from robustsurg_deploy.analysis.corrections_file import correction_of
from robustsurg_deploy.apps.routes.common import PREFIX, Style, TheSite
from robustsurg_deploy.apps.routes.recording import Finished
from robustsurg_deploy.drawing.overlay import Overlay
from robustsurg_deploy.runtime.instruments.instrument import Instrument

REACH = 0.12  # of the frame's height, so that a click on an instrument's name finds it too

routes = APIRouter(prefix=f"{PREFIX}/video")


@routes.get("/track")
def track_at(
    site: TheSite, playback: Finished, style: Style, position: int, x: float, y: float
) -> dict[str, Any]:
    """The nearest of those that are drawn. `x` and `y` are shares of the frame's sides."""
    result = playback.review.result(playback.review.nearest_position(position))
    height, width = result.source.size
    overlay = Overlay(site.segmenter.description, style)

    def distance(instrument: Instrument) -> float:
        rows, columns = np.nonzero(instrument.mask)
        return float(np.hypot(columns - x * width, rows - y * height).min(initial=np.inf))

    drawn = (each for each in result.instruments if overlay.shows_kind(each.name))
    nearest = min(drawn, key=distance, default=None)
    return {"track": nearest.track if nearest and distance(nearest) <= REACH * height else None}


@routes.post("/correct")
def correct(playback: Finished, track: str, action: str, to: str = "") -> None:
    playback.correct(correction_of({"track": track, "action": action, "to": to}))


@routes.post("/undo")
def undo(playback: Finished) -> None:
    playback.undo()
