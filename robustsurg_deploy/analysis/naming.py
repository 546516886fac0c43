"""Name each track from all its frames, and a doubtful one also from what works beside it."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from robustsurg_deploy.analysis.fragments import Fragment
from robustsurg_deploy.analysis.tracks import Track
from robustsurg_deploy.description.vocabulary import GRASPER, KINDS, SPECIMEN_BAG, UNKNOWN_KIND
from robustsurg_deploy.runtime.instruments.naming import Namer, Naming

WORKING_KINDS = frozenset(KINDS) - {GRASPER, SPECIMEN_BAG}
# While one hand cuts or clips, the other holds tissue. That multiplies the odds of a grasper far
# more than this in cholecystectomies, but other operations often use two working instruments.
GRASPER_ODDS = 8


def named_tracks(instruments: Sequence[Sequence[Fragment]], namer: Namer) -> list[Track]:
    """Numbered from 1, in the order given."""
    tracks = []
    for number, fragments in enumerate(instruments, start=1):
        naming = namer.name(np.sum([each.evidence for each in fragments], axis=0))
        tracks.append(Track(number, naming.name, naming.confidence, tuple(fragments)))
    working = {each for track in tracks if track.name in WORKING_KINDS for each in track.fragments}
    for place, track in enumerate(tracks):
        if track.name == UNKNOWN_KIND:
            naming = _name_beside(working, track.fragments, namer)
            if naming.name == GRASPER:
                tracks[place] = replace(track, name=GRASPER, name_confidence=naming.confidence)
    return tracks


def _name_beside(
    working: Collection[Fragment], fragments: Sequence[Fragment], namer: Namer
) -> Naming:
    evidence = np.sum([each.evidence for each in fragments], axis=0)
    beside = sum(
        time for each in fragments for other, time in each.apart.items() if other in working
    )
    share = np.clip(beside / sum(each.seconds for each in fragments), 0, 1)
    is_grasper = np.equal(namer.kinds, GRASPER)
    return namer.name(evidence * np.where(is_grasper, GRASPER_ODDS**share, 1))
