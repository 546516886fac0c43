"""A result under the names and numbers that a second pass, or a person, gave its tracks."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from robustsurg_deploy.runtime.instruments.classing import with_their_classes
from robustsurg_deploy.runtime.instruments.naming import Namer
from robustsurg_deploy.runtime.result import Result


class Identity(NamedTuple):
    track: int
    name: str
    name_confidence: float


def renamed(result: Result, identities: Mapping[int, Identity], namer: Namer) -> Result:
    """`identities` is by the session's track number. A track that it lacks is dropped.

    Those that it holds count as settled, so they are drawn from their first frame.
    """
    detections = [
        replace(
            each,
            track=identity.track,
            name=identity.name,
            name_confidence=identity.name_confidence,
            class_id=namer.class_id(identity.name, each.class_id),
            is_settled=True,
        )
        for each in result.instruments.detections
        if each.track is not None and (identity := identities.get(each.track))
    ]
    old = result.instruments.instance_map
    instruments = with_their_classes(detections, old.coarse, result.fine_mask, old.class_ids)
    return replace(result, fine_mask=instruments.instance_map.mask, instruments=instruments)
