"""Recordings as the first pass leaves them, written by hand."""

import math
import tempfile
from dataclasses import dataclass
from pathlib import Path

from robustsurg_deploy.analysis.first_pass import Observation, Sighting
from robustsurg_deploy.analysis.second_pass import SecondPass
from robustsurg_deploy.description.vocabulary import KINDS
from robustsurg_deploy.scope.geometry import Box
from tests.helpers.oracle import Oracle

DESCRIPTION = Oracle(has_heads=True).description
PICTURE = Box(0, 0, 600, 1000)
LEFT = (0, 400)
RIGHT = (999, 200)


@dataclass(frozen=True)
class Seen:
    """One of a session's tracks. Its tip swings 50 pixels up and down, every four seconds."""

    track: int
    kind: str
    start: float
    end: float
    base: tuple[float, float] = RIGHT
    tip: tuple[float, float] = (550, 300)
    doubt: float = 0.07  # the share of its kind's score that is spread over all kinds

    def at(self, time):
        x = self.tip[0]
        y = self.tip[1] + 50 * math.sin(time * math.pi / 2)
        return Sighting(
            live_track=self.track,
            kind_scores=tuple(
                (1 - self.doubt) * (kind == self.kind) + self.doubt / len(KINDS) for kind in KINDS
            ),
            confidence=0.9,
            tip=(x, y),
            tip_depth=min(x, y, 1000 - x, 600 - y) / 1000,
            base=self.base,
            at_rim=self.base[0] in (0, 999),
            box=Box(int(y), int(min(x, self.base[0])), 500, int(max(x, self.base[0]))),
        )


def recording(seen, seconds=20, rate=25, is_familiar=lambda time: True, view=lambda time: None):
    for index in range(round(seconds * rate)):
        time = index / rate
        shares = [0.0] * len(DESCRIPTION.classes)
        shares[int(is_familiar(time))] = 1
        yield Observation(
            index=index,
            time=time,
            end=(index + 1) / rate,
            familiar=is_familiar(time),
            view=view(time),
            shares=tuple(shares),
            confidence=0.9,
            picture=PICTURE,
            pixel_aspect=1,
            camera=(1, 0, 0, 0, 1, 0),
            sightings=tuple(each.at(time) for each in seen if each.start <= time < each.end),
        )


def findings_of(frames, corrections=(), description=DESCRIPTION):
    with tempfile.TemporaryDirectory() as folder:
        return SecondPass(list(frames), description, corrections).write_tables(Path(folder))


def events_of(findings):
    events = findings.tracks.events()
    return [(round(when.time, 2), event, track, name) for when, event, track, name in events]
