"""The corrections that someone made in the review, one click after another."""

from collections.abc import Sequence
from dataclasses import replace

from robustsurg_deploy.analysis.corrections import Correction


def standing(history: Sequence[Correction]) -> list[Correction]:
    """Each track's last one, as a file of corrections would list them.

    What was merged into a track is dropped along with it.
    """
    by_track: dict[int, Correction] = {}
    for step in history:
        if step.action != "rename":
            for part in list(by_track.values()):
                if part.action == "merge" and part.to == step.track:
                    by_track[part.track] = replace(step, track=part.track)
        by_track[step.track] = step
    return list(by_track.values())


def in_words(step: Correction) -> str:
    match step.action:
        case "rename":
            return f"Track {step.track} is renamed to {step.to}."
        case "merge":
            return f"Track {step.track} is merged into track {step.to}."
    return f"Track {step.track} is dropped."
