"""A report's key frames, cleaned before they are stored or shown."""

from collections.abc import Sequence
from dataclasses import replace

from robustsurg_deploy.analysis.key_frames import Candidate, KeyFrame, key_frame
from robustsurg_deploy.description.model import ModelDescription
from robustsurg_deploy.drawing.overlay import OverlayStyle
from robustsurg_deploy.runtime.result import Result
from robustsurg_deploy.scope.geometry import Box
from robustsurg_deploy.sharing.stills import PAGE_SIDE, InsideCheck, Sightings, kept_of


def cleaned_key_frames(
    candidates: Sequence[Candidate[Result]],
    description: ModelDescription,
    style: OverlayStyle,
    threads: int | None,
) -> list[KeyFrame]:
    """Of the candidates that are from inside the body."""
    is_inside = InsideCheck(threads)
    chosen = [each for each in candidates if is_inside(each.content)]
    sightings = Sightings(threads, PAGE_SIDE)
    for _, result in chosen:
        sightings.look_at(result.frame)
    return [
        cleaned_key_frame(result, confidence, sightings.hidden_in(result.frame), description, style)
        for confidence, result in chosen
    ]


def cleaned_key_frame(
    result: Result,
    confidence: float,
    hidden: Sequence[Box],
    description: ModelDescription,
    style: OverlayStyle,
) -> KeyFrame:
    key = key_frame(result, confidence, kept_of(result.frame, hidden), description, style)
    return replace(key, hidden=tuple(hidden))
